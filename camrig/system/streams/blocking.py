"""The blocking API. Stores and channels may be shared between threads."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Self, TypeVar, Unpack

from camrig.system.streams import requests, steps
from camrig.system.streams.directory import MEMORY
from camrig.system.streams.errors import Refused
from camrig.system.streams.items import Item, batches
from camrig.system.streams.links import TIMEOUT, Link, Location, Token, connect
from camrig.system.streams.requests import Health, Info
from camrig.system.streams.settings import Options, plain
from camrig.system.streams.steps import Data, Steps, View
from camrig.system.streams.times import NOW, OLDEST, Time

T = TypeVar("T")


def _run(procedure: Steps[T]) -> T:
    try:
        link, request = next(procedure)
        while True:
            try:
                reply = link.call(request)
            except Exception as error:
                link, request = procedure.throw(error)
            else:
                link, request = procedure.send(reply)
    except StopIteration as stop:
        result: T = stop.value
        return result


class Channel:
    """Items ordered by time. Intervals include `lower` and exclude `upper`.

    A `timeout` is in seconds: 0 does not wait, and None waits for ever.
    """

    def __init__(self, view: View) -> None:
        self.name, self.view, self._call = view.name, view, view.link.call

    def put(self, item: Data, timestamp: Time | None = None, *, mark: int = 0) -> int:
        """Store bytes, and return their time stamp. They then survive `kill -9` of the store."""
        stamp: int = self._call(requests.Put(self.name, [steps.make_item(item, timestamp, mark)]))
        return stamp

    def put_many(self, items: Iterable[Item | Data]) -> None:
        """In few calls. If this raises, the items up to some point are stored."""
        for batch in batches(map(steps.checked, items)):
            self._call(requests.Put(self.name, batch))

    def get(
        self,
        lower: Time = OLDEST,
        upper: Time = NOW,
        *,
        limit: int | None = None,
        timeout: float | None = 0,
    ) -> list[Item]:
        """The interval's items, or the first `limit`. After the time-out, those that there are.

        It waits for `limit` items. Without a limit it waits for the interval's end if that is a
        fixed time, and otherwise for one item.
        """
        return _run(steps.get(self.view, lower, upper, limit, timeout))

    def get_one(
        self, lower: Time = OLDEST, upper: Time = NOW, *, timeout: float | None = 0
    ) -> Item | None:
        return next(iter(self.get(lower, upper, limit=1, timeout=timeout)), None)

    def items(
        self, lower: Time = OLDEST, upper: Time = NOW, *, timeout: float | None = 0
    ) -> Iterator[Item]:
        """As `get`, in bounded memory. It goes on until no item has come for `timeout`."""
        cursor = steps.Cursor(self.view, lower, upper, timeout)
        while page := _run(cursor.page()):
            yield from page

    def follow(self, *, timeout: float | None = None) -> Iterator[Item]:
        """Every stored item in its order of arrival, so that no late one is missed."""
        follower = steps.Follower(self.view, timeout)
        while page := _run(follower.page()):
            yield from page

    def resolve(self, time: Time) -> int:
        """The present value of a time variable."""
        return _run(steps.resolve(self.view, time))

    def info(self) -> Info:
        info: Info = self._call(requests.Describe(self.name))
        return info

    def verify(self) -> Health:
        """Read and check every stored item."""
        health: Health = self._call(requests.Verify(self.name))
        return health

    def sync(self) -> None:
        """Returns once all that was put would survive a power failure."""
        self._call(requests.Sync(self.name))

    def configure(self, **options: Unpack[Options]) -> None:
        """Change what was stated when the channel was made, except the back end."""
        self._call(requests.Configure(self.name, plain(options)))

    def delete(self) -> None:
        self._call(requests.Delete(self.name))


class Group(dict[str, Channel]):
    """Its members by name, each showing only the times that all of them have reached.

    Members may be on different servers. A group stores nothing and changes no channel.
    """

    def __init__(self, *channels: Channel) -> None:
        self._views = steps.grouped([channel.view for channel in channels])
        super().__init__({view.name: Channel(view) for view in self._views})

    def together(
        self, lower: Time = OLDEST, upper: Time = NOW, *, timeout: float | None = 0
    ) -> dict[str, list[Item]]:
        """Every member's items over one interval. Variables and waiting go by the first member."""
        return _run(steps.get_together(self._views, lower, upper, timeout))


class Store:
    def __init__(self, links: Sequence[Link]) -> None:
        self.links = links

    def channel(self, name: str, *, create: bool = True, **options: Unpack[Options]) -> Channel:
        """Find or make a channel. Options that differ from an existing one's are refused."""
        return Channel(_run(steps.find(self.links, name, create, options)))

    def group(self, *names: str) -> Group:
        return Group(*(self.channel(name, create=False) for name in names))

    def names(self) -> list[str]:
        return _run(steps.names(self.links))

    def close(self) -> None:
        for link in self.links:
            link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open(
    *locations: Location,
    token: Token = None,
    timeout: float = TIMEOUT,
    readonly: bool = False,
    memory: int = MEMORY,
) -> Store:
    """Open a directory, or `tcp://HOST:PORT`. With several, channels are found by name on any.

    For servers: `token` is the token or the `Path` of its file, unless the URL has one
    (`tcp://TOKEN@HOST:PORT`), and defaults to `$CAMRIG_STREAMS_TOKEN`; `timeout` is how long one
    may stay silent. For directories: `memory` is the bytes of recent items that are kept at hand.
    `readonly` refuses every change; on a directory it takes no lock, and works beside a writer.
    """
    if not locations or not all(locations):
        raise Refused("name a directory or tcp://HOST:PORT to open")
    links = []
    with ExitStack() as undo:
        for location in locations:
            links.append(link := connect(location, token, timeout, readonly, memory))
            undo.callback(link.close)
        undo.pop_all()
    return Store(links)
