"""What each command does, and who may give it."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from camrig.system.locations import trail
from camrig.system.locations.directory import Entry
from camrig.system.locations.geo import Place
from camrig.system.locations.messages import Ask
from camrig.system.locations.outbox import Session
from camrig.system.locations.protocol import (
    COMMANDS,
    OVERLOADED,
    SUCCESS,
    Refused,
    fix_text,
    home_of,
    parse,
    plain_update,
)
from camrig.system.locations.signatures import sign, signed
from camrig.system.locations.tables import Counted, Followed, Person
from camrig.system.locations.zone import Zone, forbidden, stamp, unknown

MAX_SUBSCRIBERS, MAX_REQUESTS = 20_000, 1000
MAX_LINES = 1000  # from `history` and `nearby`
_NEARBY = 100
_CLOCK_SKEW = 60.0  # a fix from further in the future would block the true ones for too long


@dataclass(frozen=True)
class Policy:
    secret: str  # shared by all zones, so that each can check a token while its home is down
    open: bool = False
    retention: float = 86_400.0


def _listing(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines) + SUCCESS


class Commands:
    """Each method returns the reply, or nothing if the zone gives it."""

    def __init__(
        self, zone: Zone, directory: dict[int, Entry], policy: Policy, poll_limit: int
    ) -> None:
        self._zone, self._tables = zone, zone.tables
        self._directory, self._policy, self._poll_limit = directory, policy, poll_limit
        self._handlers: dict[str, Callable[..., str | None]] = {
            verb: getattr(self, f"_{verb}") for verb in COMMANDS
        }

    def run(self, session: Session, line: bytes, now: float) -> int:
        """Returns the size of the reply so far."""
        try:
            if plain := plain_update(line):
                reply = self._update(session, now, plain.user, plain.place, plain.time, plain.stay)
            else:
                verb, arguments = parse(line.decode())
                reply = self._handlers[verb](session, now, *arguments)
        except Refused as refusal:
            reply = refusal.line
        except UnicodeDecodeError:
            reply = Refused("syntax", "a line must be UTF-8").line
        if reply is None:
            return 0
        self._zone.outbox.lines[session].append(reply)
        return len(reply)

    def _newuser(self, session: Session, now: float) -> str:
        tables = self._tables
        tables.record(Counted(tables.serial + 1, tables.clock))
        user = f"{tables.zone}-{tables.serial}"
        tables.record(Person(user, tables.zone))
        if self._policy.open:
            return _listing([f'"{user}"'])
        return _listing([f'"{user}"', f'token "{sign(self._policy.secret, "user", user)}"'])

    def _login(self, session: Session, now: float, user: str, token: str) -> str:
        if not self._policy.open and not signed(token, self._policy.secret, "user", user):
            raise Refused("login", f"that is not the token that newuser gave {user}")
        session.user = user
        return SUCCESS

    def _update(
        self,
        session: Session,
        now: float,
        user: str,
        place: Place,
        time: float | None,
        stay: int | None,
    ) -> str | None:
        if session.user != user:
            self._act_as(session, user)
        if time is not None and not 0 < time <= now + _CLOCK_SKEW:
            raise Refused("range", f"give the time in seconds since 1970; here it is {now:.0f}")
        person = self._tables.people.get(user)
        if person and stay and stay > person.epoch and home_of(user) == self._zone.id:
            raise Refused("range", f"{user} has had no stay {stay}: give the last that came, or 0")
        if person and person.zone == self._zone.id and (stay or 0) <= person.epoch:
            fix = time or stamp(person, now), place[0], place[1]
            return self._zone.store(person, fix, stay) + SUCCESS
        fix = time or now, place[0], place[1]
        ask = Ask("", self._zone.id, "update", user, fix=fix, timed=bool(time), stay=stay)
        self._request(session, now, ask)
        return None

    def _fetch(self, session: Session, now: float, user: str) -> None:
        asker, guarded = self._reader(session), not self._policy.open
        self._request(session, now, Ask("", self._zone.id, "fetch", user, asker, guarded))

    def _tell(self, session: Session, now: float, sender: str, user: str, text: str) -> None:
        self._act_as(session, sender)
        guarded = not self._policy.open
        self._request(
            session, now, Ask("", self._zone.id, "tell", user, sender, guarded, text=text)
        )

    def _poll(self, session: Session, now: float, user: str) -> str | None:
        self._act_as(session, user)
        if user not in session.polls and self._zone.notifier.polls >= self._poll_limit:
            raise Refused(*OVERLOADED)
        if (person := self._tables.people.get(user)) and person.zone == self._zone.id:
            self._zone.notifier.listen(session, user)
            return SUCCESS
        self._home_zone(user)
        self._zone.request(session, user, None, now)
        return None

    def _subscribe(self, session: Session, now: float, subscriber: str, user: str) -> str:
        self._act_as(session, subscriber)
        person = self._own(user)
        if self._home_zone(subscriber) == self._zone.id:
            self._own(subscriber)
        if subscriber not in (person.subscribers or ()):
            approved = self._policy.open or subscriber == user
            states = (person.subscribers or {}).values()
            if not approved and len(states) - sum(states) >= MAX_REQUESTS:
                raise Refused("full", f"{user} has {MAX_REQUESTS} requests to answer already")
            if len(states) >= MAX_SUBSCRIBERS:
                raise Refused("full", f"{user} has {MAX_SUBSCRIBERS} subscribers already")
            self._follow(person, subscriber, approved)
        return SUCCESS if person.shows(subscriber) else _listing(["pending"])

    def _approve(self, session: Session, now: float, user: str, subscriber: str) -> str:
        self._act_as(session, user)
        person = self._own(user)
        if subscriber not in (person.subscribers or ()):
            raise Refused("unknown", f"{subscriber} has not asked to subscribe to {user}")
        return self._follow(person, subscriber, True)

    def _unsubscribe(self, session: Session, now: float, subscriber: str, user: str) -> str:
        self._act_as(session, subscriber)
        return self._follow(self._own(user), subscriber, None)

    def _remove(self, session: Session, now: float, user: str, subscriber: str) -> str:
        self._act_as(session, user)
        return self._follow(self._own(user), subscriber, None)

    def _subscribers(self, session: Session, now: float, user: str, approved: bool = True) -> str:
        self._act_as(session, user)
        states = self._own(user).subscribers or {}
        return _listing(f'"{other}"' for other, state in states.items() if state == approved)

    def _requests(self, session: Session, now: float, user: str) -> str:
        return self._subscribers(session, now, user, approved=False)

    def _history(self, session: Session, now: float, user: str, start: float, end: float) -> str:
        reader, person = self._reader(session), self._own(user)
        if not self._policy.open and not person.shows(reader):
            raise forbidden(user)
        if start > end:
            raise Refused("range", "the interval ends before it starts")
        first = trail.offset(person.trail, max(start, now - self._policy.retention))
        last = min(trail.offset(person.trail, end), first + (MAX_LINES + 1) * trail.FIX_SIZE)
        fixes = trail.unpack(person.trail[first:last])
        lines = [f"#{fix_text(fix)}" for fix in fixes[:MAX_LINES]]
        return _listing(lines + [f"more {fix[0]!r}" for fix in fixes[MAX_LINES:]])

    def _nearby(
        self, session: Session, now: float, place: Place, metres: float, count: int | None
    ) -> str:
        reader, tables = self._reader(session), self._tables
        count = _NEARBY if count is None else count
        if metres < 0 or not 1 <= count <= MAX_LINES:
            raise Refused("range", f"ask for 0 metres or more, and for 1 to {MAX_LINES} users")
        among = None if self._policy.open else tables.followed.get(reader or "", array("q"))
        found = tables.map.nearest(place, metres, count + 1, among)
        lines = [
            f'"{person.user}" {fix_text(person.fix)} {apart:.1f}'
            for apart, slot in found
            if (person := tables.rows[slot]).fix and person.user != reader
        ]
        return _listing(lines[:count] + [f"unheard {zone}" for zone in self._zone.unheard(now)])

    def _zones(self, session: Session, now: float) -> str:
        return _listing(entry.line(self._zone.id) for entry in self._directory.values())

    def _act_as(self, session: Session, user: str) -> None:
        if session.user != user and not self._policy.open:
            raise Refused("login", f'only {user} may do that: send login "{user}" "TOKEN" first')

    def _reader(self, session: Session) -> str | None:
        if session.user is None and not self._policy.open:
            raise Refused("login", 'send login "USER" "TOKEN" first')
        return session.user

    def _home_zone(self, user: str) -> int:
        if (home := home_of(user)) not in self._directory:
            raise unknown(user)
        return home

    def _own(self, user: str) -> Person:
        if (home := self._home_zone(user)) != self._zone.id:
            raise Refused("redirect", f"{home} is the home zone of {user}: ask there")
        if (person := self._tables.people.get(user)) is None:
            raise unknown(user)
        return person

    def _request(self, session: Session, now: float, ask: Ask) -> None:
        self._home_zone(ask.user)
        self._zone.request(session, ask.user, ask, now)

    def _follow(self, person: Person, subscriber: str, approved: bool | None) -> str:
        if (person.subscribers or {}).get(subscriber) != approved:
            self._tables.record(Followed(person.user, subscriber, approved))
            self._zone.home.subscribers_changed(person)
        return SUCCESS
