"""A zone's durable state, and the changes that are the only way to alter it.

The thesis's home, visitor, subscriber and current-zone tables share one key, so here they are the
columns of one row for each person.
"""

from array import array
from collections import defaultdict

from msgspec import Struct

from camrig.system.locations import trail
from camrig.system.locations.geo import Fix
from camrig.system.locations.nearby import Map

# In place of a visitor's zone:
LEAVING = -1  # takes no more updates, and waits for home to confirm that it has them all
GONE = 0  # the row stays, so that its epoch can refuse a late grant
_LONGEST_TRAIL = 86_400 * trail.FIX_SIZE  # a day, at one fix a second


class Person(Struct, array_like=True, tag=0, gc=False):
    """A row. As a change, it replaces the whole row."""

    user: str
    zone: int  # the one that is responsible
    epoch: int = 0  # names this stay in that zone; home gives each stay a greater one
    version: int = 0  # of a visitor's copy of the subscribers
    fix: Fix | None = None
    trail: bytearray = bytearray()  # the history; of a visitor, the part that home lacks
    subscribers: dict[str, bool] | None = None  # true once approved
    known: int = 0  # the greatest epoch that the user has named, with a fix that was stored
    strays: dict[int, int] | None = None  # by zone: stays that home ended without a last report
    slot: int = 0  # in this process's list of people and in its map

    def approved(self) -> list[str]:
        return [user for user, approved in (self.subscribers or {}).items() if approved]

    def doubt(self) -> int:
        """The epoch of the latest stay that may hold a newer fix than home has, or 0."""
        latest = max((self.strays or {}).values(), default=0)
        return latest if latest >= self.known else 0

    def shows(self, user: str | None) -> bool:
        return user == self.user or (self.subscribers or {}).get(user or "", False)


class Moved(Struct, array_like=True, tag=1, gc=False):
    user: str
    fix: Fix


class Placed(Struct, array_like=True, tag=2):
    user: str
    zone: int
    epoch: int


class Followed(Struct, array_like=True, tag=3):
    user: str
    subscriber: str
    approved: bool | None  # None ends the subscription


class Trimmed(Struct, array_like=True, tag=4):
    user: str
    through: float


class Counted(Struct, array_like=True, tag=5):
    serial: int  # of the last user
    clock: int  # the source of epochs and versions


class Knew(Struct, array_like=True, tag=6):
    user: str
    epoch: int


class Strayed(Struct, array_like=True, tag=7):
    user: str
    zone: int
    epoch: int


class Recovered(Struct, array_like=True, tag=8):
    """The zone of a stray stay has reported, with these fixes for the history."""

    user: str
    zone: int
    trail: bytes


Change = Person | Moved | Placed | Followed | Trimmed | Counted | Knew | Strayed | Recovered


class Tables:
    def __init__(self, zone: int, history_size: int = 200_000_000) -> None:
        self.zone, self._history_size = zone, history_size
        self.serial = self.clock = 0
        self.people: dict[str, Person] = {}
        self.rows: list[Person] = []
        self.map = Map()  # with travellers: in mid-migration, no other zone is sure to have them
        self.followed: dict[str, array[int]] = defaultdict(lambda: array("q"))  # slots, by reader
        self.changes: list[Change] = []  # not yet in the journal
        self.precious = False  # whether those must reach the disk before anybody hears of them
        self._share = _LONGEST_TRAIL

    def record(self, change: Change) -> None:
        self.apply(change)
        self.changes.append(copy(change) if isinstance(change, Person) else change)
        self.precious |= not isinstance(change, Moved | Trimmed | Knew)

    def move(self, person: Person, fix: Fix) -> None:
        """`record(Moved(...))`, without the dispatch."""
        self._move(person, fix)
        self.changes.append(Moved(person.user, fix))

    def advance(self) -> int:
        self.record(Counted(self.serial, self.clock + 1))
        return self.clock

    def apply(self, change: Change) -> None:
        if isinstance(change, Counted):
            self.serial, self.clock = change.serial, change.clock
        elif isinstance(change, Person):
            self._replace(change)
        elif (person := self.people.get(change.user)) is None:
            pass  # the journal starts in a snapshot, and the whole row is yet to come
        elif isinstance(change, Moved):
            self._move(person, change.fix)
        elif isinstance(change, Placed):
            person.zone, person.epoch = change.zone, change.epoch
        elif isinstance(change, Followed):
            self._follow(person, change.subscriber, change.approved)
        elif isinstance(change, Knew):
            person.known = change.epoch
        elif isinstance(change, Strayed):
            person.strays = (person.strays or {}) | {change.zone: change.epoch}
        elif isinstance(change, Recovered):
            strays = (person.strays or {}).items()
            person.strays = {zone: epoch for zone, epoch in strays if zone != change.zone} or None
            person.trail = trail.merged(person.trail, change.trail)[-self._share :]
        else:
            del person.trail[: trail.offset(person.trail, change.through, after=True)]

    def expire(self, person: Person, before: float) -> None:
        if person.trail:
            del person.trail[
                : max(trail.offset(person.trail, before), len(person.trail) - self._share)
            ]

    def _move(self, person: Person, fix: Fix) -> None:
        person.fix, past = fix, person.trail
        time, latitude, longitude = fix
        self.map.put(person.slot, latitude, longitude)
        past += trail.pack(time, latitude, longitude)
        if len(past) > self._share:
            del past[: -self._share]

    def _replace(self, person: Person) -> None:
        if old := self.people.get(person.user):
            person.slot = old.slot
            self.rows[old.slot] = person
        else:
            person.slot = self.map.add()
            self.rows.append(person)
            fixes = max(1, self._history_size // len(self.rows) // trail.FIX_SIZE)
            self._share = min(fixes * trail.FIX_SIZE, _LONGEST_TRAIL)
        self.people[person.user] = person
        if person.subscribers or (old and old.subscribers):
            before, after = set(old.approved() if old else ()), set(person.approved())
            for subscriber in before ^ after:
                self._index(person, subscriber, subscriber in after)
        if person.fix:
            self.map.put(person.slot, *person.fix[1:])
        else:
            self.map.remove(person.slot)

    def _follow(self, person: Person, subscriber: str, approved: bool | None) -> None:
        subscribers = person.subscribers = person.subscribers or {}
        if subscribers.get(subscriber, False) != bool(approved):
            self._index(person, subscriber, bool(approved))
        if approved is None:
            subscribers.pop(subscriber, None)
        else:
            subscribers[subscriber] = approved

    def _index(self, person: Person, subscriber: str, sees: bool) -> None:
        slots = self.followed[subscriber]
        (slots.append if sees else slots.remove)(person.slot)


def copy(person: Person) -> Person:
    """The row as it is now, for a change that is encoded later."""
    subscribers = person.subscribers and person.subscribers.copy()
    return Person(
        person.user,
        person.zone,
        person.epoch,
        person.version,
        person.fix,
        person.trail.copy(),
        subscribers,
        person.known,
        person.strays,  # replaced, never altered
    )
