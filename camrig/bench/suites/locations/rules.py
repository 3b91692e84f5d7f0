"""The database's promises, as functions from a history to the ways in which it broke them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from camrig.bench.suites.locations.reports import (
    Fetched,
    Held,
    Registered,
    Saw,
    Sent,
    Subscribed,
    Updated,
)
from camrig.system.locations.geo import Place
from camrig.system.locations.protocol import home_of

_NEWEST = 1.0  # seconds; a visited zone sends its fixes home four times in one


def _order(sent: Iterable[Sent]) -> dict[tuple[str, Place | None], int]:
    return {(each.user, each.place): number for number, each in enumerate(sent)}


def lost(
    registered: Iterable[Registered], subscribed: Iterable[Subscribed], held: Iterable[Held]
) -> Iterator[str]:
    for user, times in Counter(each.user for each in registered).items():
        if times > 1:
            yield f"the id {user} was issued {times} times"
    final = {each.user: each.subscribers for each in held}
    yield from (f"the user {user} is lost" for user, theirs in final.items() if theirs is None)
    for each in subscribed:
        if each.user in final and each.subscriber not in (final[each.user] or ()):
            yield f"the subscription of {each.subscriber} to {each.user} is lost"


def died_with_zone(update: Updated, fetch: Fetched, deaths: Iterable[float]) -> bool:
    """The one thing that the thesis gives up. An acknowledgement may arrive after the death."""
    visiting = update.zone != home_of(update.user)
    return visiting and any(abs(at - update.end) <= _NEWEST and at <= fetch.end for at in deaths)


def stale(
    sent: Iterable[Sent],
    updated: Iterable[Updated],
    fetched: Iterable[Fetched],
    may_lose: Callable[[Updated, Fetched], bool],
) -> Iterator[tuple[Fetched, str]]:
    """A fetch may return a fix that was never acknowledged, but none older than one that was."""
    order = _order(sent)
    acknowledged = defaultdict(list)
    for update in sorted(updated, key=lambda update: order[update.user, update.place]):
        acknowledged[update.user].append(update)
    for fetch in fetched:
        got, updates = order.get((fetch.user, fetch.place), -1), acknowledged[fetch.user]
        if fetch.place and got < 0:
            yield fetch, f"{fetch.user} was fetched at {fetch.place}, where they never were"
            continue
        newer = bisect_left(updates, got + 1, key=lambda update: order[update.user, update.place])
        for number in range(newer, len(updates)):
            if (update := updates[number]).end >= fetch.start:
                break
            if not may_lose(update, fetch):
                age = fetch.start - update.end
                yield (
                    fetch,
                    f"{fetch.user} lacked a fix that zone {update.zone} took {age:.2f} s before",
                )
                break


def backwards(sent: Iterable[Sent], saw: Iterable[Saw]) -> Iterator[str]:
    order = _order(sent)
    newest: dict[tuple[str, str], int] = {}
    for each in saw:
        number, pair = order.get((each.user, each.place)), (each.subscriber, each.user)
        if number is None:
            yield f"{each.subscriber} saw {each.user} at {each.place}, where they never were"
        elif number < newest.get(pair, 0):
            yield f"{each.subscriber} saw {each.user} go back to {each.place}"
        else:
            newest[pair] = number
