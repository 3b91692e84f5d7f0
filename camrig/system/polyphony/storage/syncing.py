"""Group commit: work that waits for a disk waits in the background, and shares each sync."""

import threading
import time
from concurrent.futures import Future
from functools import cache
from queue import Queue
from typing import Any, NamedTuple, TypeVar

from camrig.system.polyphony.storage.contract import Disk, Steps

T = TypeVar("T")

_GATHERING = 0.1  # seconds from the start of one group to that of the next, at least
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
        group = [inbox.get()]
        began = time.monotonic()
        group += [inbox.get() for _ in range(inbox.qsize())]
        while group:
            failed = _sync([each.disk for each in group])
            moved = [_advance(steps, future, failed[disk.device]) for disk, steps, future in group]
            group = [each for each in moved if each]
        time.sleep(max(0, began + _GATHERING - time.monotonic()))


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
