"""The client's logic, with no I/O, so that the blocking and the asyncio API share it.

A procedure is a generator: it yields a link and a request, and is sent the reply.
"""

import time
import warnings
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from camrig.errors import suggest
from camrig.system.streams import requests
from camrig.system.streams.directory import check_name
from camrig.system.streams.errors import DamageWarning, NoSuchChannel, Refused, Unreachable
from camrig.system.streams.items import MAX_ITEM, UNSTAMPED, Item
from camrig.system.streams.links import Link
from camrig.system.streams.pages import PAGE_ITEMS, Page
from camrig.system.streams.requests import MAX_WAIT, Identity, Request
from camrig.system.streams.settings import Options, plain
from camrig.system.streams.times import (
    FOREVER,
    NEWEST,
    NOW,
    Bound,
    Time,
    bound,
    lower_bound,
    nanoseconds,
)

T = TypeVar("T")
Steps = Generator[tuple[Link, Request], Any, T]
Data = bytes | bytearray | memoryview


def make_item(data: Data, timestamp: Time | None, mark: int) -> Item:
    if type(data) is not bytes:
        try:
            data = bytes(memoryview(data))
        except TypeError:
            raise Refused(f"an item is bytes, not {type(data).__name__}: encode it") from None
    if len(data) > MAX_ITEM or not (isinstance(mark, int) and 0 <= mark < 128):
        raise Refused(f"an item holds at most {MAX_ITEM} bytes, and its mark is from 0 to 127")
    if timestamp is None or timestamp is NOW:
        return Item(UNSTAMPED, data, mark)
    stamp = timestamp if type(timestamp) is int else nanoseconds(timestamp)
    if not 0 <= stamp < FOREVER:
        raise Refused(f"{timestamp} is not between 1970 and 2262: time stamps are in nanoseconds")
    return Item(stamp, data, mark)


def checked(item: Item | Data) -> Item:
    if isinstance(item, Item):
        return make_item(item.data, item.timestamp, item.mark)
    return make_item(item, None, 0)


@dataclass(frozen=True)
class View:
    """A channel, as seen alone or through a group."""

    link: Link
    name: str
    id: str
    group: tuple["View", ...] = ()


def grouped(views: Sequence[View]) -> list[View]:
    if len({view.name for view in views}) != len(views) or not views:
        raise Refused("a group needs at least one channel, and no two of one name")
    return [replace(view, group=tuple(views)) for view in views]


def find(links: Sequence[Link], name: str, create: bool, options: Options) -> Steps[View]:
    """On the first store that has it. It is made on the first, if all say that they lack it."""
    check_name(name)
    changes = plain(options)
    failure: Exception | None = None
    if len(links) > 1:
        for link in links:
            try:
                return View(link, name, (yield link, requests.Open(name, False, changes)).id)
            except NoSuchChannel:
                pass
            except Unreachable as error:
                failure = error
        if failure:
            raise failure
        if not create:
            raise NoSuchChannel(f'no channel "{name}"; {suggest(name, (yield from names(links)))}')
    found: Identity = yield links[0], requests.Open(name, create, changes)
    return View(links[0], name, found.id)


def names(links: Sequence[Link]) -> Steps[list[str]]:
    found: set[str] = set()
    for link in links:
        found.update((yield link, requests.Names()))
    return sorted(found)


def _horizon(view: View) -> Steps[tuple[int, View]]:
    """The time from which the group hides items, and the member that holds it back."""
    horizon, slowest = FOREVER, view
    for member in view.group:
        reached = yield member.link, requests.Resolve(member.name, NEWEST + 1)
        if reached < horizon:
            horizon, slowest = reached, member
    return horizon, slowest


def resolve(view: View, time: Time) -> Steps[int]:
    horizon, _ = yield from _horizon(view)
    moment: int = yield view.link, requests.Resolve(view.name, bound(time), horizon)
    return moment


def _slices(timeout: float | None) -> Generator[float, None, None]:
    """How long each request may wait."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    yield max(min(deadline - time.monotonic(), MAX_WAIT), 0)
    while (left := deadline - time.monotonic()) > 0:
        yield min(left, MAX_WAIT)


def _wait(
    view: View, lower: Bound, upper: Bound, count: int, timeout: float | None
) -> Steps[Bound]:
    """Returns the lower bound as it was first resolved."""
    for seconds in _slices(timeout):
        horizon, slowest = yield from _horizon(view)
        wait = requests.Wait(view.name, lower, upper, horizon, count, 0 if view.group else seconds)
        lower, done = yield view.link, wait
        if done:
            break
        if view.group:
            yield slowest.link, requests.Wait(slowest.name, horizon, FOREVER, FOREVER, 1, seconds)
    return lower


def _warn(page: Page) -> None:
    for damage in page.damage:
        warnings.warn(damage, DamageWarning, stacklevel=1)


class Cursor:
    """Reads an interval page by page, missing none of several items with one time stamp."""

    def __init__(self, view: View, lower: Time, upper: Time, timeout: float | None = 0) -> None:
        self._view, self._timeout = view, timeout
        self._lower, self._upper, self._skip = lower_bound(lower), bound(upper), 0
        self._more = True

    def page(self, limit: int = PAGE_ITEMS) -> Steps[list[Item]]:
        """Empty at the end."""
        view = self._view
        if self._timeout != 0:
            waiting = _wait(view, self._lower, self._upper, self._skip + 1, self._timeout)
            self._lower, self._more = (yield from waiting), True
        if not self._more:
            return []
        horizon, _ = yield from _horizon(view)
        read = requests.Read(view.name, self._lower, self._upper, horizon, self._skip, limit)
        page: Page = yield view.link, read
        if page.unsound:  # only the server can say what is damaged
            read.extents = False
            page = yield view.link, read
        del page.items[limit:]  # an extent may overshoot, if retention took what was to be skipped
        _warn(page)
        if self._timeout == 0:
            self._upper, self._more = page.end, page.more
        for item in page.items[-1:]:
            equal = 0
            while equal < len(page.items) and page.items[-1 - equal].timestamp == item.timestamp:
                equal += 1
            self._skip = equal + (self._skip if self._lower == item.timestamp else 0)
            self._lower = item.timestamp
        return page.items


def get(
    view: View, lower: Time, upper: Time, limit: int | None, timeout: float | None
) -> Steps[list[Item]]:
    if limit is not None and not (isinstance(limit, int) and limit >= 0):
        raise Refused(f"a limit of {limit!r} items makes no sense: give None for all")
    if timeout != 0 and limit != 0:
        lower = yield from _wait(view, lower_bound(lower), bound(upper), limit or 0, timeout)
    cursor = Cursor(view, lower, upper)
    items: list[Item] = []
    wanted = FOREVER if limit is None else limit
    while wanted and (page := (yield from cursor.page(min(wanted, PAGE_ITEMS)))):
        items += page
        wanted -= len(page)
    return items


def get_together(
    views: Sequence[View], lower: Time, upper: Time, timeout: float | None
) -> Steps[dict[str, list[Item]]]:
    """Each member's items over one and the same interval."""
    first = yield from resolve(views[0], lower_bound(lower))
    if timeout != 0:
        yield from _wait(views[0], first, bound(upper), 0, timeout)
    last = min((yield from resolve(views[0], upper)), (yield from _horizon(views[0]))[0])
    found = {}
    for view in views:
        found[view.name] = yield from get(replace(view, group=()), first, last, None, 0)
    return found


class Follower:
    """Reads a channel in its order of arrival."""

    def __init__(self, view: View, timeout: float | None) -> None:
        if view.group:
            raise Refused("a group orders by time, not by arrival: use `items`")
        self._view, self._timeout, self._position = view, timeout, 0

    def page(self) -> Steps[list[Item]]:
        view = self._view
        for seconds in _slices(self._timeout):
            page: Page = yield (
                view.link,
                requests.Since(view.name, view.id, self._position, seconds),
            )
            _warn(page)
            self._position = page.end
            if page.items:
                break
        return page.items
