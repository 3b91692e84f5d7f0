"""The queue: tasks, attempts and dead letters, over any back end.

A task's failures travel inside its message. A broker's own delivery count would not do, since it
also rises when a task is handed back or its worker dies.
"""

import logging
import math
import os
import random
import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Literal, NamedTuple, Self

import msgspec

from camrig.errors import UsageError
from camrig.system.polyphony.lanes import LEASE, Lane, Receipt, open_lane

log = logging.getLogger(__name__)

# With these, a message stays under 256 KiB, the least that any back end takes by default.
MAX_TASK, MAX_ATTEMPTS, _MAX_ERROR = 64_000, 20, 1000
MAX_LEASE = 12 * 3600  # SQS allows no more
ATTEMPTS = 3
_LONGEST_PAUSE = 300
_BATCH = 20_000  # tasks in one transaction, so that a long put does not lock workers out


class Task(msgspec.Struct, array_like=True, gc=False):
    format: Literal[1]
    id: str
    text: str
    attempts: int  # how many failures make it a dead letter
    errors: tuple[str, ...] = ()
    failed_at: float = 0  # time of day

    def pause_left(self) -> float:
        """The pause after a failure starts at a second, and doubles."""
        pause = min(1 << (len(self.errors) - 1), _LONGEST_PAUSE)
        return pause - abs(time.time() - self.failed_at)  # our clock may be the one that is behind


class Delivery(msgspec.Struct, eq=False, gc=False):
    """A task in the hands of a worker."""

    task: Task
    receipt: Receipt


class Counts(NamedTuple):
    pending: int  # waiting or running
    dead: int


_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(Task).decode


def check_task(text: object) -> None:
    if not isinstance(text, str):
        raise UsageError(f"a task is a str, not {type(text).__name__}")
    if text.isascii() and len(text) < MAX_TASK // 6:  # an escaped character takes six bytes
        return
    try:
        size = len(_encode(text))
    except UnicodeError:
        raise UsageError(f"the task {text[:40]!r} is not valid Unicode") from None
    if size > MAX_TASK:
        raise UsageError(
            f"the task {text[:40]!r}... has {size} bytes, and the limit is {MAX_TASK}:"
            " store the data elsewhere and name it in the task"
        )


def _read(body: bytes) -> Task:
    try:
        return _decode(body)
    except (msgspec.DecodeError, UnicodeError) as error:
        text = body.decode(errors="replace")
        cause = f"not a message that this version of Polyphony wrote: {error}"
        return Task(1, secrets.token_hex(8), text[: MAX_TASK // 6], 1, (cause,))


class Queue:
    """At-least-once delivery of texts. `address` is a SQLite file, `nats://...` or `sqs://...`.

    Safe to share among threads. Any method raises Unavailable when the back end is out of reach.
    """

    def __init__(self, address: str | os.PathLike[str]) -> None:
        if not os.fspath(address):
            raise UsageError("the queue's address is empty: give a file's path or a URL")
        self._tasks = open_lane(os.fspath(address), "tasks")
        self._dead = open_lane(os.fspath(address), "dead")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tasks.close()
        self._dead.close()

    def put(self, tasks: Iterable[str], *, attempts: int = ATTEMPTS) -> list[str]:
        """Returns the tasks' ids once all are stored. If one is invalid, none is stored."""
        if not 1 <= attempts <= MAX_ATTEMPTS:
            raise UsageError(f"attempts must be from 1 to {MAX_ATTEMPTS}, not {attempts}")
        texts = [tasks] if isinstance(tasks, str) else list(tasks)
        for text in texts:
            check_task(text)
        prefix = secrets.token_hex(6)
        ids = [f"{prefix}-{number}" for number in range(len(texts))]
        _put(
            self._tasks, (Task(1, id, text, attempts) for id, text in zip(ids, texts, strict=True))
        )
        return ids

    def get(self, limit: int = 1, *, lease: float = LEASE, wait: float = 0) -> list[Delivery]:
        """Up to `limit` tasks, hidden from others for `lease` seconds. May be none at any time."""
        if limit < 1 or not 0 < lease <= MAX_LEASE:
            raise UsageError("get needs a limit of 1 or more, and a lease above 0 and up to 12 h")
        due = []
        early: dict[int, list[Delivery]] = {}
        for receipt, body in self._tasks.get(limit, lease, wait):
            delivery = Delivery(task := _read(body), receipt)
            if not task.errors:
                due.append(delivery)
            elif len(task.errors) >= task.attempts:
                self._move([task], self._dead, [delivery])
            elif (pause := task.pause_left()) > 0:
                early.setdefault(math.ceil(pause), []).append(delivery)
            else:
                due.append(delivery)
        for pause, deliveries in early.items():
            self.hide(deliveries, pause)
        return due

    def hide(self, deliveries: Collection[Delivery], seconds: float) -> None:
        """Renews a lease, or with 0 hands the tasks back. It does not count as a failure."""
        if deliveries:
            self._tasks.hide(_receipts(deliveries), min(seconds, MAX_LEASE))

    def delete(self, deliveries: Collection[Delivery]) -> None:
        if deliveries:
            self._tasks.delete(_receipts(deliveries))

    def fail(self, delivery: Delivery, error: str, *, final: bool = False) -> bool:
        """Records a failure, and says if that made a dead letter. If not, the task comes again."""
        old = delivery.task
        errors = (*old.errors, error[:_MAX_ERROR].encode(errors="backslashreplace").decode())
        task = msgspec.structs.replace(old, errors=errors, failed_at=time.time())
        dead = final or len(errors) >= task.attempts
        self._move([task], self._dead if dead else self._tasks, [delivery])
        return dead

    def _move(self, tasks: Iterable[Task], to: Lane, old: Collection[Delivery]) -> None:
        # In this order, a crash in between doubles a task rather than losing it.
        _put(to, tasks)
        self.delete(old)

    def counts(self) -> Counts:
        return Counts(self._tasks.count(), self._dead.count())

    def dead(self) -> list[Task]:
        """The dead letters, oldest first."""
        with self._holding_dead() as held:
            return _distinct(held)

    def retry(self, ids: Collection[str] | None = None) -> list[Task]:
        """Gives these dead letters, or all, their attempts anew. Returns those that it found."""
        wanted = None if ids is None else set(ids)
        with self._holding_dead() as held:
            chosen = [each for each in held if wanted is None or each.task.id in wanted]
            tasks = _distinct(chosen)
            if chosen:
                _put(self._tasks, (Task(1, task.id, task.text, task.attempts) for task in tasks))
                self._dead.delete(_receipts(chosen))
                held[:] = set(held).difference(chosen)
        return tasks

    @contextmanager
    def _holding_dead(self) -> Iterator[list[Delivery]]:
        """All dead letters. They are leased, as SQS has no other way to show a message."""
        deadline = time.monotonic() + 1.5 * LEASE
        while True:
            held: list[Delivery] = []
            try:
                expected = self._dead.count()
                while len(held) < expected and (more := self._dead.get(1000, LEASE, 0.5)):
                    held += [Delivery(_read(body), receipt) for receipt, body in more]
                if len(held) >= expected or time.monotonic() > deadline:
                    if len(held) < expected:
                        log.warning("only %d of %d dead letters could be read", len(held), expected)
                    yield held
                    return
            finally:
                if held:
                    self._dead.hide(_receipts(held), 0)
            time.sleep(random.random())  # another reader holds the rest, and may want ours


def _put(lane: Lane, tasks: Iterable[Task]) -> None:
    bodies = map(_encode, tasks)
    while batch := list(islice(bodies, _BATCH)):
        lane.put(batch)


def _receipts(deliveries: Iterable[Delivery]) -> list[Receipt]:
    return [delivery.receipt for delivery in deliveries]


def _distinct(deliveries: Sequence[Delivery]) -> list[Task]:
    tasks = {delivery.task.id: delivery.task for delivery in deliveries}
    return sorted(tasks.values(), key=lambda task: task.failed_at)
