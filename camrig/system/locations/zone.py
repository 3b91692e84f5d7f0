"""One zone, with no sockets or clocks: requests and messages go in, changes and an outbox come out.

This is the part that follows a user from zone to zone. `commands` adds what one zone can answer.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, nextafter

from msgspec.structs import replace

from camrig.system.locations import messages as m
from camrig.system.locations.geo import Fix
from camrig.system.locations.jumps import Jumps
from camrig.system.locations.migration import SILENCE, Home, Visitors
from camrig.system.locations.notifier import Notifier
from camrig.system.locations.outbox import Outbox, Session
from camrig.system.locations.protocol import SUCCESS, Refused, home_of, place_text
from camrig.system.locations.tables import Knew, Person, Tables

TICK = 0.25
_DEADLINE = 2.5  # for a request that needs another zone; enough to give up on a silent one
_DEADLINE_IF_SILENT = 1.0  # long enough for the link to a home that has just come back
_RETRY = 0.5


def unknown(user: str) -> Refused:
    return Refused("unknown", f"there is no user {user}")


def forbidden(user: str) -> Refused:
    return Refused("forbidden", f"{user} has not approved you: subscribe, and wait for approval")


def position(fix: Fix | None) -> str:
    return f"#{place_text(fix)}\n" if fix else ""


def stamp(person: Person, now: float) -> float:
    """A time for a fix that came without one: later than the last, whichever clock gave that."""
    return nextafter(person.fix[0], inf) if person.fix and person.fix[0] >= now else now


@dataclass(eq=False)
class _Request:
    id: str
    session: Session
    user: str
    ask: m.Ask | None  # None for a poll
    since: float
    tried: float = 0.0

    @property
    def migrates(self) -> bool:
        return self.ask is None or self.ask.verb == "update"


class Zone:
    def __init__(
        self,
        tables: Tables,
        zones: Iterable[int],
        life: str,
        now: float,
        max_speed: float | None = None,
    ) -> None:
        """`life` must differ each time that the zone starts."""
        self.tables, self.id, self._life = tables, tables.zone, life
        self.outbox = Outbox()
        self.notifier = Notifier(tables, self.outbox)
        self.home, self.visitors = Home(tables, self), Visitors(tables, self)
        self._jumps = Jumps(max_speed) if max_speed else None
        self._heard = {zone: now for zone in zones if zone != self.id}
        self._square: dict[int, float] = {}  # when each last said so
        self._requests: dict[str, _Request] = {}
        self._claimants: dict[str, list[_Request]] = {}
        self._count = 0
        self._ticked = now

    def store(self, person: Person, fix: Fix, stay: int | None) -> str:
        """Moves a person for whom this zone is responsible, and returns the lines of the reply."""
        last = person.fix
        if last is None:
            self._move(person, fix)
        elif fix[0] > last[0]:
            if self._jumps:
                self._jumps.check(person.user, last, fix)
            self._move(person, fix)
        elif fix != last:  # which would be a retry
            raise Refused("stale", f"a position from {last[0]!r} is stored, which is no older")
        # A client that names no stay can be told nothing, so it is trusted not to go back.
        known = person.epoch if stay is None else min(stay, person.epoch)
        if known > person.known:
            self.tables.record(Knew(person.user, known))
            self.visitors.moved(person.user)
        return position(last) if known == person.epoch else f"{position(last)}stay {person.epoch}\n"

    def request(self, session: Session, user: str, ask: m.Ask | None, now: float) -> None:
        """Answers the session now or later. Without `ask`, it is a poll."""
        self._count += 1
        id = f"{self._life}.{self._count}"
        request = _Request(id, session, user, ask and replace(ask, id=id), now)
        session.waiting = True
        self._requests[id] = request
        if request.migrates:
            self._claimants.setdefault(user, []).append(request)
        self._try(request, now)

    def close(self, session: Session) -> None:
        self.notifier.forget(session)
        if session.waiting:
            for request in [r for r in self._requests.values() if r.session is session]:
                self._finish(request, "")

    def tick(self, now: float) -> None:
        if now - self._ticked >= SILENCE / 2:  # it was this zone that stalled, not the others
            self._heard = dict.fromkeys(self._heard, now)
        self._ticked = now
        for zone in self._heard:
            self.send(zone, m.Ping(square=not self.home.strays[zone]))
        self.home.tick(now)
        self.visitors.tick(now)
        for request in list(self._requests.values()):
            if request.id not in self._requests:
                continue
            hopeless = self.silent(home_of(request.user), now)
            if now - request.since >= (_DEADLINE_IF_SILENT if hopeless else _DEADLINE):
                reason = f"the home of {request.user}, or the zone they are in, does not answer"
                self._finish(request, Refused("unreachable", reason).line)
            elif now >= request.tried + _RETRY and not (request.ask and request.ask.verb == "tell"):
                self._try(request, now)

    def receive(self, zone: int, message: m.Message, now: float) -> None:
        self._heard[zone] = now
        match message:
            case m.Notice():
                self.notifier.spread(message.user, message.fix, message.subscribers, first=False)
            case m.Ping():
                self._square[zone] = now if message.square else -inf
            case m.Claim():
                self.home.claim(zone, message.user, now)
            case m.Report():
                self.home.report(zone, message, now)
            case m.Grant():
                self.visitors.grant(message)
            case m.Recall():
                self.visitors.recall(message)
            case m.Salvage():
                self.salvage(message)
            case m.Receipt():
                self.visitors.receipt(message)
            case m.Dismissal():
                self.visitors.dismissal(message)
            case _:
                self._advance_request(message)

    def send(self, zone: int, message: m.Message) -> None:
        if zone == self.id:
            self._advance_request(message)
        else:
            self.outbox.messages[zone].append(message)

    def silent(self, zone: int, now: float) -> bool:
        return zone != self.id and now - self._heard.get(zone, 0) >= SILENCE

    def unheard(self, now: float) -> list[int]:
        """The zones that may know better where this one's travellers and visitors are."""
        return [
            zone
            for zone in self._heard
            if now - self._square.get(zone, -inf) >= SILENCE or self.home.strays[zone]
        ]

    def salvage(self, salvage: m.Salvage) -> None:
        person = self.tables.people.get(salvage.user)
        if (
            person
            and (person.zone, person.epoch) == (self.id, salvage.epoch)
            and person.known <= salvage.stray
            and (person.fix is None or person.fix[0] < salvage.fix[0])
        ):
            self._move(person, salvage.fix)

    def arrived(self, user: str) -> None:
        for request in list(self._claimants.get(user, ())):
            if ask := request.ask:
                person = self.tables.people[user]
                if (ask.stay or 0) > person.epoch:  # a late grant, of a stay that is over
                    continue
                if ask.fix and not ask.timed and ask.fix != person.fix:
                    ask = replace(ask, fix=(stamp(person, ask.fix[0]), *ask.fix[1:]))
                self._finish(request, self._serve(person, ask))
            else:
                self.notifier.listen(request.session, user)
                self._finish(request, SUCCESS)

    def left(self, user: str, to: int) -> None:
        self.notifier.redirect(user, to)

    def _move(self, person: Person, fix: Fix) -> None:
        self.tables.move(person, fix)
        if person.epoch:
            self.visitors.moved(person.user)
        if person.subscribers:
            self.notifier.spread(person.user, fix, person.approved(), first=True)

    def _try(self, request: _Request, now: float) -> None:
        request.tried, home = now, home_of(request.user)
        if request.ask and not request.migrates:
            self.send(home, request.ask)
        elif home == self.id:
            self.home.claim(home, request.user, now)
        else:
            self.send(home, m.Claim(request.user))

    def _advance_request(self, message: m.Message) -> None:
        """These are the only messages that a zone may also send to itself."""
        if isinstance(message, m.Denial):
            self._denied(message)
        elif isinstance(message, m.Ask):
            self._route(message)
        elif isinstance(message, m.Answer) and (request := self._requests.get(message.id)):
            self._finish(request, message.reply)

    def _denied(self, denial: m.Denial) -> None:
        user, zone = denial.user, denial.responsible
        for request in list(self._claimants.get(user, ())):
            if zone is None:
                self._finish(request, unknown(user).line)
            elif request.ask:
                self.send(home_of(user), request.ask)
            elif zone != self.id:
                reason = f"{zone} is the zone responsible for {user} for now"
                self._finish(request, Refused("redirect", reason).line)

    def _route(self, ask: m.Ask) -> None:
        """A visited zone answers only through home, which alone knows whether the stay lasts."""
        person = self.tables.people.get(ask.user)
        if home_of(ask.user) != self.id:
            if not person or (person.zone, person.epoch) != (self.id, ask.epoch):
                return  # the origin will ask again
            reply = self._serve(person, ask)
        elif person is None:
            reply = unknown(ask.user).line
        elif ask.needs_leave and not person.shows(ask.asker):
            reply = forbidden(ask.user).line
        elif person.zone == self.id:
            reply = self._serve(person, replace(ask, doubt=person.doubt()))
        else:
            self.send(person.zone, replace(ask, epoch=person.epoch, doubt=person.doubt()))
            return
        self.send(ask.origin, m.Answer(ask.id, reply))

    def _serve(self, person: Person, ask: m.Ask) -> str:
        try:
            if ask.verb == "tell":
                return self.notifier.tell(ask.asker, person.user, ask.text)
            if ask.fix:
                passed_on = f"zone {self.id}\n" if ask.timed and ask.origin != self.id else ""
                return self.store(person, ask.fix, ask.stay) + passed_on + SUCCESS
            if ask.doubt and person.known <= ask.doubt:
                reason = f"{person.user} left a zone that does not answer and may have a newer fix"
                raise Refused("unreachable", reason)
            if person.fix is None:
                raise Refused("nowhere", f"{person.user} has not sent a position yet")
            return position(person.fix) + SUCCESS
        except Refused as refusal:
            return refusal.line

    def _finish(self, request: _Request, reply: str) -> None:
        del self._requests[request.id]
        if request.migrates:
            self._claimants[request.user].remove(request)
            if not self._claimants[request.user]:
                del self._claimants[request.user]
        request.session.waiting = False
        self.outbox.lines[request.session].append(reply)
