"""Where the sightings that spotters confirmed are kept.

An alert is `ID.jpg` and `ID.json`, which is written last. `ID.unsent` stays beside them until the
webhook has taken it.
"""

import logging
from collections import deque
from contextlib import suppress
from pathlib import Path

import msgspec

from camrig.system.service.files import sync_directory, write_atomically
from camrig.system.swank.alert import Alert

log = logging.getLogger(__name__)

RECENT = 100


class Alerts:
    def __init__(self, data: Path) -> None:
        self._directory = data / "alerts"
        self._directory.mkdir(exist_ok=True)
        sync_directory(data)
        self.recent: deque[Alert] = deque(maxlen=RECENT)  # newest first

    def recall(self) -> None:
        """Fill `recent` from the disk, which takes a while if there are very many."""
        stored = []
        for path in self._directory.glob("*.json"):
            with suppress(FileNotFoundError):
                stored.append((path.stat().st_mtime_ns, path.stem))
        for _, id in sorted(stored, reverse=True)[:RECENT]:
            alert = self.get(id)
            if alert and len(self.recent) < RECENT and alert not in list(self.recent):
                self.recent.append(alert)

    def store(self, alert: Alert, picture: bytes, to_send: bool) -> None:
        """Once this returns, the alert survives a power failure."""
        write_atomically(self._path(alert.id, "jpg"), picture)
        if to_send:
            self._path(alert.id, "unsent").touch()
        write_atomically(self._path(alert.id, "json"), msgspec.json.encode(alert))
        self.recent.appendleft(alert)
        log.warning("alert on camera %s: %s", alert.camera, self._path(alert.id, "jpg"))

    def __contains__(self, id: str) -> bool:
        return self._path(id, "json").exists()

    def get(self, id: str) -> Alert | None:
        try:
            return msgspec.json.decode(self._path(id, "json").read_bytes(), type=Alert)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning("cannot read alert %s: %s", id, error)
            return None

    def picture(self, id: str) -> Path:
        return self._path(id, "jpg")

    def unsent(self) -> list[Alert]:
        found = (self.get(path.stem) for path in self._directory.glob("*.unsent"))
        return sorted(filter(None, found), key=lambda alert: alert.decided)

    def mark_sent(self, id: str) -> None:
        self._path(id, "unsent").unlink(missing_ok=True)

    def _path(self, id: str, suffix: str) -> Path:
        return self._directory / f"{id}.{suffix}"
