"""All that can be asked of a store. A request runs in the process that holds the directory."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from camrig.system.streams.backends.extent import Extent
from camrig.system.streams.directory import Directory
from camrig.system.streams.errors import Closed, Refused, StorageError, StreamsError
from camrig.system.streams.items import Item
from camrig.system.streams.live import LiveChannel
from camrig.system.streams.pages import PAGE_ITEMS, PART_BYTES, Page, fill
from camrig.system.streams.settings import Settings
from camrig.system.streams.times import FOREVER, SECOND, Bound

MAX_WAIT = 1.0  # seconds for one request; clients ask again, so one that is gone holds nothing
_Count = Annotated[int, Meta(ge=0)]
_Seconds = Annotated[float, Meta(ge=0, le=MAX_WAIT)]


class Info(Struct):
    name: str
    id: str
    settings: Settings
    count: int  # stored items
    size: int  # their bytes in the back end
    oldest: int | None
    newest: int | None
    handler: str  # the pickling handler in use


class Identity(Struct):
    id: str
    settings: Settings


class Health(Struct):
    sound: int  # items
    damage: list[str]


def _failure(directory: Directory, error: OSError) -> StorageError:
    return StorageError(
        f"storage failed in {directory.path}: {error}. What was stored before is unharmed"
    )


def _writable(channel: LiveChannel) -> LiveChannel:
    if channel.place.settings.replica:
        raise Refused(f'channel "{channel.name}" is a replica: put items into its source')
    return channel


class Request(Struct, array_like=True):
    reply: ClassVar[Any] = None  # the type that `run` returns

    def run(self, directory: Directory) -> Any:
        raise NotImplementedError

    def answer(self, directory: Directory) -> Any:
        try:
            return self.run(directory)
        except OSError as error:
            raise _failure(directory, error) from error

    def replies(self, directory: Directory) -> Iterable[Any]:
        """The answer, for the wire."""
        return [self.answer(directory)]


class Open(Request, tag=1):
    """It reads no item, so a channel takes puts while its old items are out of reach."""

    reply = Identity
    channel: str
    create: bool = False
    changes: dict[str, Any] = {}

    def run(self, directory: Directory) -> Identity:
        name = self.channel
        channel = directory.ensure(name, self.changes) if self.create else directory.get(name)
        settings = channel.place.settings
        if settings.but(self.changes) != settings:
            raise Refused(f'channel "{name}" exists with {settings}: change it with `configure`')
        return Identity(channel.place.id, settings)


class Put(Request, tag=2):
    reply = int
    channel: str  # on the wire, empty means that of the connection's last Put
    items: list[Item]

    def run(self, directory: Directory) -> int:
        directory.check_writable()
        return _writable(directory.get(self.channel)).put(self.items)


class Record(Request, tag=3):
    """Items for many channels, made if need be. Safe to repeat. Returns each refusal's reason."""

    reply = dict[str, str]
    items: dict[str, list[Item]]
    changes: dict[str, Any]

    def run(self, directory: Directory) -> dict[str, str]:
        refusals = {}
        for name, items in self.items.items():
            try:
                _writable(directory.ensure(name, self.changes)).put(items, once=True)
            except Closed:  # no verdict on the items, so the writer must send them again
                raise
            except (StreamsError, OSError) as error:
                refusals[name] = str(error)
        return refusals


class Read(Request, tag=4):
    reply = Page
    channel: str
    lower: Bound
    upper: Bound
    horizon: _Count  # a group hides what is at or after this
    skip: _Count  # items at `lower` that earlier pages held
    limit: Annotated[int, Meta(gt=0, le=PAGE_ITEMS)]
    extents: bool = True  # a server may leave checking and unpacking to its client

    def run(self, directory: Directory) -> Page:
        page, found = self._begin(directory, extents=False)
        next(fill(page, found, self.limit))
        return page

    def replies(self, directory: Directory) -> Iterator[Page | Extent]:
        """The client takes in one part while the next is read."""
        try:
            yield from fill(*self._begin(directory, self.extents), self.limit, PART_BYTES)
        except OSError as error:
            raise _failure(directory, error) from error

    def _begin(self, directory: Directory, extents: bool) -> tuple[Page, Iterator[Item | Extent]]:
        channel = directory.get(self.channel)
        lower = channel.resolve(self.lower, self.horizon)
        upper = min(channel.resolve(self.upper, self.horizon), self.horizon)
        damage: list[str] = []
        read = channel.scan if extents else channel.read
        found = read(lower, upper, damage.append, self.skip + self.limit)
        if self.skip:  # retention may have taken some, so only equal times count
            found = (
                each
                for n, each in enumerate(found)
                if n >= self.skip or isinstance(each, Extent) or each.timestamp > lower
            )
        elif lower < upper:
            found = chain(channel.covering(lower, damage.append), found)
        return Page([], False, damage, upper), found


class Wait(Request, tag=5):
    """Until the interval has what was asked for, or only a late item could add to it.

    Returns the lower bound, fixed once it has a value, and whether the wait is over.
    """

    reply = tuple[Bound, bool]
    channel: str
    lower: Bound
    upper: Bound
    horizon: _Count
    count: _Count  # 0 asks for the whole interval
    seconds: _Seconds

    def run(self, directory: Directory) -> tuple[Bound, bool]:
        deadline = time.monotonic() + self.seconds
        channel, bound = directory.get(self.channel), self.lower
        while True:
            version = channel.version
            lower = channel.resolve(bound, self.horizon)
            bound = bound if lower == FOREVER else lower
            upper = channel.resolve(self.upper, self.horizon)
            fixed = isinstance(self.upper, int) and upper != FOREVER
            reached = (channel.newest() or 0) if self.horizon == FOREVER else self.horizon - 1
            closed = fixed and reached >= upper
            due = (upper - time.time_ns()) / SECOND if fixed and self.horizon == FOREVER else None
            count = self.count or (not fixed or (due is not None and due <= 0))
            ready = bool(count) and channel.holds(lower, min(upper, self.horizon), count)
            if ready or closed or (left := deadline - time.monotonic()) <= 0:
                return bound, ready or closed
            channel.wait(version, min(left, due) if due and due > 0 else left)


class Resolve(Request, tag=6):
    reply = int
    channel: str
    bound: Bound
    horizon: _Count = FOREVER

    def run(self, directory: Directory) -> int:
        return directory.get(self.channel).resolve(self.bound, self.horizon)


class Since(Request, tag=7):
    """Items by arrival. It waits for the first."""

    reply = Page
    channel: str
    id: str  # positions mean nothing in another channel of the same name
    position: _Count
    seconds: _Seconds

    def run(self, directory: Directory) -> Page:
        deadline = time.monotonic() + self.seconds
        channel = directory.get(self.channel)
        if channel.place.id != self.id:
            raise Refused(f'channel "{self.channel}" was deleted and made again: open it again')
        page = Page([], False, [], self.position)

        def arrivals() -> Iterator[Item]:
            for position, item in channel.backend.since(self.position, page.damage.append):
                page.end = position
                yield item

        while True:
            version = channel.version
            next(fill(page, arrivals(), PAGE_ITEMS))
            if page.items or (left := deadline - time.monotonic()) <= 0:
                return page
            channel.wait(version, left)


class Names(Request, tag=8):
    reply = list[str]

    def run(self, directory: Directory) -> list[str]:
        return directory.names()


class Verify(Request, tag=9):
    reply = Health
    channel: str

    def run(self, directory: Directory) -> Health:
        damage: list[str] = []
        return Health(directory.get(self.channel).backend.verify(damage.append), damage)


class Sync(Request, tag=10):
    channel: str

    def run(self, directory: Directory) -> None:
        directory.get(self.channel).sync()


class Configure(Request, tag=11):
    channel: str
    changes: dict[str, Any]

    def run(self, directory: Directory) -> None:
        directory.configure(self.channel, self.changes).tidy()


class Delete(Request, tag=12):
    channel: str

    def run(self, directory: Directory) -> None:
        directory.delete(self.channel)


class Describe(Request, tag=13):
    reply = Info
    channel: str

    def run(self, directory: Directory) -> Info:
        channel = directory.get(self.channel)
        stored, place = channel.persistence.summary(), channel.place
        figures = stored.count, stored.size, channel.oldest(), channel.newest()
        return Info(channel.name, place.id, place.settings, *figures, channel.persistence.handler)


_Changing = Open | Put | Record | Sync | Configure | Delete
AnyRequest = _Changing | Read | Wait | Resolve | Since | Names | Verify | Describe
