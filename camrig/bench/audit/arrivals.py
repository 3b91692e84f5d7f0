"""Watches files that are still being written for a camera's new frames."""

import os
from contextlib import suppress
from pathlib import Path

from camrig.bench.audit import files
from camrig.bench.audit.holdings import Holdings
from camrig.bench.audit.summary import Summary, summarise
from camrig.bench.audit.truth import Truth, serial_at
from camrig.emulator.record import RunRecord
from camrig.emulator.terminal import counted
from camrig.firmware_stubs.stamps import STREAMS


class Arrivals:
    def __init__(self, run: RunRecord, camera: str, glob: str | None, after: float) -> None:
        self._truth, self._camera, self._after = Truth(run), camera, after
        self._roots = files.of_hosts(run.directory)
        if glob and glob.startswith("/"):
            # Directories above the first wildcard are not the recorder's filing.
            fixed = next(p for p in Path(glob).parents if not set(str(p)) & set("*?["))
            self._roots, glob = [fixed], str(Path(glob).relative_to(fixed))
        self._globs = [files.pattern(glob)] if glob else None
        self._read: dict[str, tuple[tuple[int, int], Summary]] = {}

    def arrived(self) -> bool:
        for path, name in files.find(self._roots, self._globs):
            with suppress(FileNotFoundError):  # the recorder has just renamed or deleted it
                status = os.stat(path)
                version = status.st_size, status.st_mtime_ns
                if path not in self._read or self._read[path][0] != version:
                    self._read[path] = version, summarise(path, name)
        streams = self._holdings().streams
        return any(
            stop > serial_at(timeline, self._after)
            for stream in STREAMS
            for timeline in self._truth.filmed([self._camera], stream)
            for _, stop in streams[self._camera, stream].spans
        )

    def seen(self) -> str:
        holdings = self._holdings()
        broken = sum(map(len, holdings.broken.values()))
        unstamped = sum(each.files for each in holdings.unstamped.values())
        return (
            f"of {counted(holdings.files, 'file')}, {broken} did not open, as an unfinished MP4 "
            f"does not, and {unstamped} had no stamps"
        )

    def _holdings(self) -> Holdings:
        return Holdings(self._truth, (summary for _, summary in self._read.values()))
