"""Migration, as two state machines with no sockets or clocks: a user's home, and a zone visited.

    new zone        home        old zone
       | -- Claim -> | -- Recall -> |       it stops taking updates
       |             | <- Report -- |       with the last fixes
       | <- Grant -- | - Dismissal >|

When home is the old or the new zone, that half falls away. Each side repeats itself until it is
answered, and every message names the stay's epoch, so that old ones do nothing.

If the old zone is silent, home goes ahead, and the stay there is a stray: that zone may be alive,
and may hold newer fixes. Home recalls it until it reports. Until then the position is in doubt,
unless the user names a later stay in an update, for then the old zone would refuse their next.
"""

import logging
from collections import defaultdict
from math import inf
from typing import NamedTuple, Protocol

from camrig.system.locations import trail
from camrig.system.locations.messages import (
    Denial,
    Dismissal,
    Grant,
    Message,
    Recall,
    Receipt,
    Report,
    Salvage,
)
from camrig.system.locations.protocol import home_of
from camrig.system.locations.tables import (
    GONE,
    LEAVING,
    Knew,
    Person,
    Placed,
    Recovered,
    Strayed,
    Tables,
    Trimmed,
)

log = logging.getLogger(__name__)

SILENCE = 2.0  # after this long without a word, a zone counts as down
RECALL_PATIENCE = 1.0  # even a silent zone gets this long: its link may be just coming back
_WANTED = 1.0  # a zone repeats its claim more often than this, while the user waits there
FIRST_DELAY, LONGEST_DELAY = 1.0, 64.0
CALM = 2 * LONGEST_DELAY  # a user who stays put for this long starts with a clean slate


class Surroundings(Protocol):
    def send(self, zone: int, message: Message) -> None: ...
    def silent(self, zone: int, now: float) -> bool: ...
    def arrived(self, user: str) -> None: ...
    def left(self, user: str, to: int) -> None: ...
    def salvage(self, salvage: Salvage) -> None: ...


class _Move(NamedTuple):
    to: int
    since: float
    claimed: float


class _Pace(NamedTuple):
    moved: float
    delay: float


class Home:
    """Decides where the zone's own users are."""

    def __init__(self, tables: Tables, around: Surroundings) -> None:
        self._tables, self._around = tables, around
        # A crash may forget a move: the old zone keeps reporting, and the new one claiming.
        self._moves: dict[str, _Move] = {}
        self._paces: dict[str, _Pace] = {}  # the oldest first
        self._owed = {  # grants not yet confirmed, with the version that would do
            person.user: tables.clock
            for person in tables.rows
            if person.zone != tables.zone and home_of(person.user) == tables.zone
        }
        self.strays: dict[int, dict[str, int]] = defaultdict(dict)  # epochs, by zone and user
        for person in tables.rows:
            if person.strays:
                for zone, epoch in person.strays.items():
                    self.strays[zone][person.user] = epoch

    def claim(self, zone: int, user: str, now: float) -> None:
        person, move = self._tables.people.get(user), self._moves.get(user)
        if person is None:
            self._around.send(zone, Denial(user, None))
        elif move:
            if move.to == zone:
                self._moves[user] = move._replace(claimed=now)
            else:
                self._around.send(zone, Denial(user, person.zone))
        elif person.zone == zone:
            self._grant(person)
        elif stray := self.strays[zone].get(user):  # a grant would overwrite what it holds
            self._around.send(zone, Recall(user, stray))
        elif self._too_soon(person, now):
            self._around.send(zone, Denial(user, person.zone))
        elif person.zone == self._tables.zone:
            self._hand_over(person, zone, now)
        else:
            self._moves[user] = _Move(zone, now, now)
            self._around.send(person.zone, Recall(user, person.epoch))

    def report(self, zone: int, report: Report, now: float) -> None:
        if (person := self._tables.people.get(report.user)) is None:
            return
        if self.strays[zone].get(person.user) == report.epoch:
            self._recover(person, zone, report)
            return
        if (person.zone, person.epoch) != (zone, report.epoch):
            self._around.send(zone, Dismissal(person.user, report.epoch, person.zone))
            return
        for fix in [*trail.unpack(report.trail), report.fix]:
            if fix and (person.fix is None or fix[0] > person.fix[0]):
                self._tables.move(person, fix)
        if report.known > person.known:
            self._tables.record(Knew(person.user, report.known))
        if report.last:
            move = self._moves.get(person.user)
            self._hand_over(person, move.to if move else self._tables.zone, now)
            return
        if report.version >= self._owed.get(person.user, inf):
            del self._owed[person.user]
        through = person.fix[0] if person.fix else 0
        self._around.send(zone, Receipt(person.user, person.epoch, through, person.known))

    def subscribers_changed(self, person: Person) -> None:
        if person.zone != self._tables.zone:
            self._owed[person.user] = self._tables.advance()
            self._grant(person)

    def tick(self, now: float) -> None:
        people, silent = self._tables.people, self._around.silent
        for user, move in list(self._moves.items()):
            person = people[user]
            if now - move.since < RECALL_PATIENCE or not silent(person.zone, now):
                self._around.send(person.zone, Recall(user, person.epoch))
            elif now - move.claimed > _WANTED:  # they may be back there
                del self._moves[user]
            else:
                log.warning("%s left zone %d, which does not answer", user, person.zone)
                self.strays[person.zone][user] = person.epoch
                self._tables.record(Strayed(user, person.zone, person.epoch))
                self._hand_over(person, move.to, now)
        for zone, epochs in self.strays.items():
            if not silent(zone, now):
                for user, epoch in epochs.items():
                    self._around.send(zone, Recall(user, epoch))
        for user in self._owed:
            if not silent(people[user].zone, now):
                self._grant(people[user])
        while (oldest := next(iter(self._paces), None)) and now > self._paces[oldest].moved + CALM:
            del self._paces[oldest]

    def _recover(self, person: Person, zone: int, report: Report) -> None:
        """The stray stay's zone repeats its report until it is dismissed."""
        if not report.last:
            return
        newest = person.fix[0] if person.fix else 0
        if report.fix and report.fix[0] > newest and person.known <= report.epoch:
            salvage = Salvage(person.user, person.epoch, report.epoch, report.fix)
            if person.zone != self._tables.zone:
                self._around.send(person.zone, salvage)
                return
            self._around.salvage(salvage)
            newest = report.fix[0]
        past = report.trail[: trail.offset(report.trail, newest)]
        self._tables.record(Recovered(person.user, zone, past))
        del self.strays[zone][person.user]
        self._around.send(zone, Dismissal(person.user, report.epoch, person.zone))

    def _too_soon(self, person: Person, now: float) -> bool:
        pace = self._paces.get(person.user)
        waiting = pace is not None and now < pace.moved + pace.delay
        return waiting and not self._around.silent(person.zone, now)

    def _hand_over(self, person: Person, to: int, now: float) -> None:
        tables, user = self._tables, person.user
        if person.zone == tables.zone:
            self._around.left(user, to)
        elif user not in self.strays[person.zone]:
            self._around.send(person.zone, Dismissal(user, person.epoch, to))
        self._moves.pop(user, None)
        self._owed.pop(user, None)
        pace = self._paces.pop(user, None)
        delay = min(max(FIRST_DELAY, 2 * pace.delay), LONGEST_DELAY) if pace else 0
        self._paces[user] = _Pace(now, delay)
        tables.record(Placed(user, to, tables.advance()))
        if to != tables.zone:
            self._owed[user] = tables.clock
        self._grant(person)

    def _grant(self, person: Person) -> None:
        if person.zone == self._tables.zone:
            self._around.arrived(person.user)
        else:
            version = self._tables.clock
            grant = Grant(person.user, person.epoch, version, person.fix, person.approved())
            self._around.send(person.zone, grant)


class Visitors:
    """Looks after other zones' users for as long as their homes say."""

    def __init__(self, tables: Tables, around: Surroundings) -> None:
        self._tables, self._around = tables, around
        self._present = dict.fromkeys(
            person.user
            for person in tables.rows
            if person.zone != GONE and home_of(person.user) != tables.zone
        )
        self._unreported = self._present.copy()

    def moved(self, user: str) -> None:
        if user in self._present:
            self._unreported[user] = None

    def grant(self, grant: Grant) -> None:
        user, here = grant.user, self._tables.zone
        row = Person(user, here, grant.epoch, grant.version, grant.fix)
        row.subscribers = dict.fromkeys(grant.subscribers, True)
        old = self._tables.people.get(user)
        if old is None or grant.epoch > old.epoch:
            self._tables.record(row)
        elif (old.epoch, old.zone) != (grant.epoch, here):
            return
        elif grant.version > old.version:
            row.fix, row.trail, row.known = old.fix, old.trail, old.known
            self._tables.record(row)
        self._present[user] = self._unreported[user] = None
        self._around.arrived(user)

    def recall(self, recall: Recall) -> None:
        user, person = recall.user, self._tables.people.get(recall.user)
        if person is None or person.epoch < recall.epoch:  # the grant has not come, and must not
            self._tables.record(Person(user, LEAVING, recall.epoch))
        elif person.epoch > recall.epoch or person.zone == GONE:
            return
        elif person.zone != LEAVING:
            self._tables.record(Placed(user, LEAVING, recall.epoch))
        self._present[user] = self._unreported[user] = None
        self._report(user)

    def receipt(self, receipt: Receipt) -> None:
        person = self._tables.people.get(receipt.user)
        if person and (person.epoch, person.zone) == (receipt.epoch, self._tables.zone):
            if person.trail:
                self._tables.record(Trimmed(person.user, receipt.through))
            if not person.trail and receipt.known >= person.known:
                self._unreported.pop(person.user, None)

    def dismissal(self, dismissal: Dismissal) -> None:
        user, person = dismissal.user, self._tables.people.get(dismissal.user)
        if person is None or (person.epoch, person.zone == GONE) < (dismissal.epoch, True):
            self._tables.record(Person(user, GONE, dismissal.epoch))
            self._present.pop(user, None)
            self._unreported.pop(user, None)
            self._around.left(user, dismissal.to)

    def tick(self, now: float) -> None:
        for user in self._unreported:
            if not self._around.silent(home_of(user), now):
                self._report(user)

    def _report(self, user: str) -> None:
        row = self._tables.people[user]
        last = row.zone == LEAVING
        report = Report(user, row.epoch, row.version, bytes(row.trail), row.fix, row.known, last)
        self._around.send(home_of(user), report)
