"""All that the web process knows: the board, the alerts and the reader's news."""

import asyncio
import logging
import math
import time
from typing import Any

from msgspec.structs import asdict

from camrig.system.swank.alert import Alert
from camrig.system.swank.alerts import Alerts
from camrig.system.swank.board import Board
from camrig.system.swank.messages import Health, Status
from camrig.system.swank.settings import Settings
from camrig.system.swank.sighting import Outcome, Sighting, Vote
from camrig.system.swank.webhook import Webhook

log = logging.getLogger(__name__)

_PRESENT = 60.0  # seconds after their last request for which spotters count as present
_READER_SILENT = 4.0


class Desk:
    def __init__(self, settings: Settings) -> None:
        self.board = Board(settings.quorum)
        self.alerts = Alerts(settings.data)
        self.webhook = Webhook(settings.webhook, self.alerts) if settings.webhook else None
        self.status = Status()
        self.cameras: dict[str, Health] = {}
        self._heard = -math.inf
        self._spotters: dict[str, float] = {}

    def hear(self, status: Status) -> None:
        self.status, self._heard = status, time.monotonic()
        self.cameras.update((health.name, health) for health in status.cameras)

    def add(self, sighting: Sighting) -> None:
        if sighting.id not in self.alerts:  # a chunk is judged again if its receipt is late
            self.board.add(sighting)

    def next(self, spotter: str, resume: bool) -> Sighting | None:
        self._spotters[spotter] = time.monotonic()
        return self.board.next(spotter, resume)

    async def vote(self, spotter: str, vote: Vote) -> Outcome:
        """Raises OSError, and leaves the vote uncast, if its alert cannot be stored."""
        case = self.board.vote(spotter, vote.id, vote.suspicious)
        if not case or len(case.votes) < self.board.quorum or not case.suspicious:
            return Outcome(counted=case is not None)
        facts = asdict(case.sighting)
        picture = facts.pop("picture")
        alert = Alert(**facts, decided=time.time(), votes=case.votes)
        try:
            await asyncio.to_thread(self.alerts.store, alert, picture, bool(self.webhook))
        except OSError as error:
            log.error("cannot store an alert on camera %s: %s", alert.camera, error)
            self.board.reopen(case, spotter)
            raise
        if self.webhook:
            self.webhook.send(alert)
        return Outcome(counted=True, alert=True)

    def figures(self) -> dict[str, float]:
        now, (heap, array) = time.monotonic(), self.board.sizes()
        return {
            "reader_up": int(now - self._heard < _READER_SILENT),
            "backlog": self.status.backlog,
            "detectors": self.status.detectors,
            "admitted_ratio": self.status.admitted,
            "sightings_waiting": heap,
            "sightings_shown": array,
            "spotters": sum(now - at < _PRESENT for at in self._spotters.values()),
            "quorum": self.board.quorum,
            "alerts_unsent": self.webhook.unsent if self.webhook else 0,
        }

    def overview(self) -> dict[str, Any]:
        """For the operator."""
        return self.figures() | {
            "detector_failures": self.status.detector_failures,
            "recording_problem": self.status.recording_problem,
            "unrecorded": self.status.unrecorded,
            "webhook_problem": self.webhook.problem if self.webhook else "",
            "cameras": [
                asdict(health) | {"threshold": self.board.threshold(name)}
                for name, health in self.cameras.items()
            ],
            "alerts": list(self.alerts.recent),
        }
