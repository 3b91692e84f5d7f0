"""Telling subscribers about moves."""

from collections import defaultdict
from collections.abc import Iterable

from camrig.system.locations.geo import Fix
from camrig.system.locations.messages import Notice
from camrig.system.locations.outbox import Outbox, Session
from camrig.system.locations.protocol import SUCCESS, Refused, fix_text, home_of
from camrig.system.locations.tables import Tables


class Notifier:
    def __init__(self, tables: Tables, outbox: Outbox) -> None:
        self._tables, self._outbox = tables, outbox
        self._polling: dict[str, list[Session]] = {}
        self.polls = 0

    def listen(self, session: Session, user: str) -> None:
        if user not in session.polls:
            session.polls.add(user)
            self.polls += 1
            self._polling.setdefault(user, []).append(session)

    def forget(self, session: Session) -> None:
        for user in session.polls:
            self._polling[user].remove(session)
            if not self._polling[user]:
                del self._polling[user]
        self.polls -= len(session.polls)
        session.polls.clear()

    def redirect(self, user: str, zone: int) -> None:
        for session in self._polling.pop(user, ()):
            session.polls.remove(user)
            self.polls -= 1
            self._outbox.lines[session].append(f'redirect "{user}" {zone}\n')

    def hold(self, session: Session) -> None:
        """Until `release`, keeps only each user's newest move for it."""
        session.held = session.held or {}

    def release(self, session: Session) -> None:
        held, session.held = session.held or {}, None
        self._outbox.lines[session].extend(held.values())

    def tell(self, sender: str | None, user: str, text: str) -> str:
        reading = [session for session in self._polling.get(user, ()) if session.held is None]
        if not reading:
            raise Refused("absent", f"{user} is not polling")
        for session in reading:
            self._outbox.lines[session].append(f'message "{sender}" "{text}"\n')
        return SUCCESS

    def spread(self, user: str, fix: Fix, subscribers: Iterable[str], *, first: bool) -> None:
        """Only the `first` zone sends on to homes, and only homes to travellers, so it ends."""
        here, line = self._tables.zone, f'newlocation "{user}" {fix_text(fix)}\n'
        onward = defaultdict(list)
        for subscriber in subscribers:
            sessions = self._polling.get(subscriber, ())
            for session in sessions:
                if fix[0] > session.seen.get(user, 0):
                    session.seen[user] = fix[0]
                    if session.held is None:
                        self._outbox.lines[session].append(line)
                    else:
                        session.held[user] = line
            if sessions:
                continue
            if (home := home_of(subscriber)) != here:
                if first:
                    onward[home].append(subscriber)
            elif (person := self._tables.people.get(subscriber)) and person.zone != here:
                onward[person.zone].append(subscriber)
        for zone, theirs in onward.items():
            self._outbox.messages[zone].append(Notice(user, fix, theirs))
