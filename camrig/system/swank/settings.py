"""What `swank serve` was told."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from camrig.system.streams.errors import StreamsError
from camrig.system.streams.writer import Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    data: Path
    interval: float
    detector: str
    detectors: int
    detector_memory: int
    min_free_memory: int
    quorum: int
    webhook: str | None = field(repr=False)
    record: str | None = field(repr=False)
    record_token: Path | None

    def writer(self, spool: Path | None = None) -> Writer | None:
        """It has a thread, so each process makes its own."""
        if not self.record:
            return None
        try:
            return Writer(self.record, token=self.record_token, spool=spool)
        except (StreamsError, OSError) as error:
            if not spool:
                raise
            log.warning("recording without a spool: %s", error)  # detection matters more
            return self.writer()
