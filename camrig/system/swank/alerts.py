"""Where the sightings that spotters confirmed are kept."""

import logging
from pathlib import Path

import msgspec

from camrig.system.swank.sighting import Sighting

log = logging.getLogger(__name__)


class Alerts:
    def __init__(self, data: Path) -> None:
        self._directory = data / "alerts"
        self._directory.mkdir(parents=True, exist_ok=True)

    def store(self, sighting: Sighting) -> None:
        """Writes ID.jpg and then ID.json, which appears whole or not at all."""
        facts = msgspec.structs.asdict(sighting)
        picture = self._directory / f"{sighting.id}.jpg"
        picture.write_bytes(facts.pop("picture"))
        draft = picture.with_suffix(".part")
        draft.write_bytes(msgspec.json.encode(facts))
        draft.replace(picture.with_suffix(".json"))
        log.warning("alert on camera %s: %s", sighting.camera, picture)
