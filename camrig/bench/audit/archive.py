"""Summaries made during a soak as files close, so that a recorder's retention is not loss.

Nothing is remembered of each file. One is read when the time since its last change passes a mark,
and its frames are merged with those of the camera's other files, to be written out at intervals.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from camrig.bench.audit.files import Filing
from camrig.bench.audit.spans import Span, is_orderly, union
from camrig.bench.audit.summary import FORMAT, Stretch, Summary, summarise
from camrig.errors import UsageError

_POLL = 1.0
_LOOKING = 0.2  # the most of one core that goes into listing files
_FLUSH = 600.0  # seconds
# A file that grows in bursts must not be read whole after each, so a larger one has to rest longer.
_REST, _REST_PER_BYTE = 2.0, 0.5e-6

_Source = tuple[int, int, int, str]  # track, run, camera and stream


class _Read(NamedTuple):
    path: str
    changed: float
    summary: Summary


class _Merged:
    """Like files: filed under the same cameras, and with frames of the same streams."""

    def __init__(self, name: str) -> None:
        self.name, self.files, self.unstamped = name, 0, 0
        self.spans: dict[_Source, list[Span]] = defaultdict(list)

    def summary(self) -> Summary:
        name = self.name + " and others" * (self.files > 1)
        stretches = [Stretch(*key, *span) for key, its in self.spans.items() for span in union(its)]
        return Summary(name, stretches, self.unstamped)


class Archive:
    def __init__(self, output: BinaryIO, filing: Filing) -> None:
        self._output, self._filing = output, filing
        self._newest: dict[object, _Read] = {}
        self._merged: dict[object, _Merged] = {}

    def add(self, path: str, changed: float, summary: Summary) -> None:
        """A camera's newest file is held back until it has another.

        Retention begins with the oldest. What goes from the newest, because a recorder that starts
        again overwrites it or cuts it short, is lost.
        """
        if summary.stretches or summary.unstamped:
            claims = tuple(map(frozenset, self._filing.claims(summary.name)))
            kind = claims, frozenset(_by_source(summary)), summary.reencoded
            if (before := self._newest.get(kind)) and before.path != path:
                self._merge(kind, before.summary)
            self._newest[kind] = _Read(path, changed, summary)

    def flush(self) -> None:
        for merged in self._merged.values():
            self._write(merged.summary())
        self._merged.clear()
        self._output.flush()

    def close(self) -> None:
        for kind, (path, changed, summary) in self._newest.items():
            with suppress(OSError):
                if os.stat(path).st_ctime != changed:
                    continue
            self._merge(kind, summary)
        self.flush()

    def _merge(self, kind: object, summary: Summary) -> None:
        sources = _by_source(summary)
        if not all(map(is_orderly, sources.values())):
            self._write(summary)  # merging would hide that
            return
        if not (merged := self._merged.get(kind)):
            merged = self._merged[kind] = _Merged(summary.name)
        merged.files += 1
        merged.unstamped += summary.unstamped
        for source, spans in sources.items():
            merged.spans[source] = union([*merged.spans[source], *spans])

    def _write(self, summary: Summary) -> None:
        # It may have been caught before it was closed, which is no fault of the recorder's.
        summary = msgspec.structs.replace(summary, problem=None, archived=True)
        self._output.write(msgspec.json.encode(summary) + b"\n")


def _by_source(summary: Summary) -> dict[_Source, list[Span]]:
    sources = defaultdict(list)
    for each in summary.stretches:
        sources[each.track, each.run, each.camera, each.stream].append((each.start, each.stop))
    return sources


def rested(
    files: Iterable[tuple[str, str]], since: float, until: float
) -> list[tuple[float, str, str]]:
    """Those that came to count as closed in that period, oldest first, each with its last change.

    That is its `ctime`, which a move into the directory sets too.
    """
    found = []
    for path, name in files:
        with suppress(OSError):  # it has just gone
            status = os.stat(path)
            if since < status.st_ctime + _REST + _REST_PER_BYTE * status.st_size <= until:
                found.append((status.st_ctime, path, name))
    return sorted(found)


def keep(
    find: Callable[[], Iterable[tuple[str, str]]], filing: Filing, path: Path, stop: threading.Event
) -> None:
    path.parent.mkdir(exist_ok=True)
    with open(path, "ab") as output:
        archive, pause = Archive(output, filing), _POLL
        since, flushed = time.time(), time.monotonic()
        while not stop.wait(pause):
            now, cpu = time.time(), time.thread_time()
            closed, since = rested(find(), since, now), now
            pause = max(_POLL, (time.thread_time() - cpu) / _LOOKING)
            for changed, file, name in closed:
                archive.add(file, changed, summarise(file, name))
            if time.monotonic() > flushed + _FLUSH:
                archive.flush()
                flushed = time.monotonic()
        archive.close()


def read(path: Path) -> Iterator[Summary]:
    """Nothing, unless the run was a soak."""
    with suppress(FileNotFoundError), open(path, "rb") as lines:
        for line in lines:
            if line.endswith(b"\n"):  # a kill may have torn the last
                if (summary := msgspec.json.decode(line, type=Summary)).format > FORMAT:
                    raise UsageError(f"{path} was written by a newer camrig: upgrade to read it")
                yield summary
