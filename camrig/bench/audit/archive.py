"""Summaries made during a soak as files close, so that a recorder's retention is not loss."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from camrig.bench.audit.summary import Summary, summarise

_POLL = 1.0


def keep(find: Callable[[], dict[Path, str]], archive: Path, stop: threading.Event) -> None:
    """Until `stop`, summarises each file that has stood still between two looks."""
    seen: dict[Path, tuple[int, int]] = {}
    done: dict[Path, tuple[int, int]] = {}
    archive.parent.mkdir(exist_ok=True)
    with open(archive, "ab", buffering=0) as output:
        while not stop.wait(_POLL):
            before, seen = seen, {}
            for path, name in find().items():
                with suppress(FileNotFoundError):
                    status = path.stat()
                    state = seen[path] = status.st_size, status.st_mtime_ns
                    # A file that is appended to in bursts is read again only once it has doubled.
                    grown = path not in done or state[0] >= 2 * done[path][0]
                    settled = state == before.get(path) and state != done.get(path)
                    if settled and (grown or _closed(status.st_mtime)):
                        done[path] = state
                        output.write(msgspec.json.encode(summarise(path, name)) + b"\n")
            done = {path: state for path, state in done.items() if path in seen}


def _closed(modified: float) -> bool:
    return time.time() - modified > 3 * _POLL


def with_expired(present: list[Summary], archive: Path) -> Iterator[Summary]:
    """Those, and the last summary of each file that has gone without moving into another."""
    yield from present
    if not archive.exists():
        return
    lines = archive.read_bytes().split(b"\n")[:-1]  # a kill may have torn the last
    spans: dict[tuple[int, int, str], list[range]] = defaultdict(list)

    def note(summary: Summary) -> None:
        for each in summary.stretches:
            spans[each.run, each.camera, each.stream].append(range(each.start, each.stop))

    for summary in present:
        note(summary)
    for summary in (msgspec.json.decode(line, type=Summary) for line in reversed(lines)):
        superseded = all(
            any(each.start in span for span in spans[each.run, each.camera, each.stream])
            for each in summary.stretches
        )
        if not superseded:
            note(summary)
            # It may have been caught before it was closed, which is no fault of the recorder's.
            yield msgspec.structs.replace(summary, problem=None)
