"""What a zone has to say. None of it leaves before the changes made so far are in the journal."""

from collections import defaultdict

from camrig.system.locations.messages import Message


class Session:
    """One client's connection, as the zone sees it."""

    def __init__(self) -> None:
        self.user: str | None = None  # logged in
        self.waiting = False  # for another zone; its next command must wait too
        self.polls: set[str] = set()
        self.seen: dict[str, float] = {}  # the newest time that it was told, by user
        self.held: dict[str, str] | None = None  # while it is not reading: the newest, by user

    def deliver(self, text: str) -> None:
        raise NotImplementedError


class Outbox:
    def __init__(self) -> None:
        self.lines: dict[Session, list[str]] = defaultdict(list)
        self.messages: dict[int, list[Message]] = defaultdict(list)

    def take(self) -> tuple[dict[Session, list[str]], dict[int, list[Message]]]:
        taken = self.lines, self.messages
        self.lines, self.messages = defaultdict(list), defaultdict(list)
        return taken
