"""Group commit: work that waits for a disk waits in the background, and shares each sync."""

import threading
import time
from concurrent.futures import Future
from functools import cache
from queue import Queue
from typing import Any, NamedTuple, TypeVar

from camrig.system.polyphony.storage.contract import Disk, Steps

T = TypeVar("T")

# Seconds. A group is synced once nothing has joined it for a lull, or its first has waited long.
_LULL, _LONGEST = 0.025, 0.5
_MOST_WAITING = 128  # each holds a descriptor, and a process may be allowed only 1024


class _Waiting(NamedTuple):
    disk: Disk
    steps: Steps[Any]
    future: Future[Any]


def run(steps: Steps[T]) -> Future[T]:
    """Runs them here up to their first wait, and from there on in another thread."""
    future: Future[T] = Future()
    if waiting := _advance(steps, future):
        _inbox().put(waiting)
    return future


def _advance(steps: Steps[T], future: Future[T], failure: OSError | None = None) -> _Waiting | None:
    try:
        return _Waiting(steps.throw(failure) if failure else next(steps), steps, future)
    except StopIteration as end:
        future.set_result(end.value)
    except Exception as error:
        future.set_exception(error)
    return None


@cache
def _inbox() -> Queue[_Waiting]:
    inbox: Queue[_Waiting] = Queue(_MOST_WAITING)
    threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    return inbox


def _serve(inbox: Queue[_Waiting]) -> None:
    while True:
        group = _gather(inbox)
        while group:
            failed = _sync([each.disk for each in group])
            moved = [_advance(steps, future, failed[disk.device]) for disk, steps, future in group]
            group = [each for each in moved if each]


def _gather(inbox: Queue[_Waiting]) -> list[_Waiting]:
    first, joined = inbox.get(), -1
    deadline = time.monotonic() + _LONGEST
    while joined < (joined := inbox.qsize()) < _MOST_WAITING // 2 and time.monotonic() < deadline:
        time.sleep(_LULL)
    return [first, *(inbox.get() for _ in range(joined))]


def _sync(disks: list[Disk]) -> dict[int, OSError | None]:
    failures: dict[int, OSError | None] = {}
    for disk in disks:
        if disk.device not in failures:
            try:
                disk.sync()
                failures[disk.device] = None
            except OSError as error:
                failures[disk.device] = error
    return failures
