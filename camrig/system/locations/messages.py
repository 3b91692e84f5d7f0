"""What zones say to each other. Any message may be lost, late or repeated."""

from typing import Literal

from msgspec import Struct

from camrig.system.locations.geo import Fix


class _Message(Struct, array_like=True, tag=True, frozen=True):
    pass


class Ping(_Message, frozen=True):
    square: bool  # false while the receiver may think that it has users who have left it


class Claim(_Message, frozen=True):
    """To home: this user has turned up here."""

    user: str


class Denial(_Message, frozen=True):
    user: str
    responsible: int | None  # None if there is no such user


class Grant(_Message, frozen=True):
    """From home: the user is yours. Sent again when the subscribers change."""

    user: str
    epoch: int
    version: int
    fix: Fix | None
    subscribers: list[str]


class Recall(_Message, frozen=True):
    user: str
    epoch: int


class Report(_Message, frozen=True):
    """To home: a visitor's fixes that you have not confirmed."""

    user: str
    epoch: int
    version: int
    trail: bytes
    fix: Fix | None
    known: int
    last: bool  # of this stay


class Salvage(_Message, frozen=True):
    """From home: the last fix of an earlier, stray stay, which may be the newest there is."""

    user: str
    epoch: int
    stray: int  # that stay's epoch
    fix: Fix


class Receipt(_Message, frozen=True):
    user: str
    epoch: int
    through: float
    known: int


class Dismissal(_Message, frozen=True):
    """From home: that stay is over."""

    user: str
    epoch: int
    to: int


class Ask(_Message, frozen=True):
    """A client's request, on its way through the user's home to the responsible zone."""

    id: str
    origin: int
    verb: Literal["update", "fetch", "tell"]
    user: str
    asker: str | None = None
    needs_leave: bool = False
    fix: Fix | None = None
    text: str = ""
    timed: bool = False  # the client gave the fix its time
    stay: int | None = None  # the latest that the client knows of, if it says
    epoch: int = 0  # filled in by home, like the next
    doubt: int = 0


class Answer(_Message, frozen=True):
    id: str
    reply: str


class Notice(_Message, frozen=True):
    """One move, for all of its subscribers in one zone."""

    user: str
    fix: Fix
    subscribers: list[str]


Message = (
    Ping
    | Claim
    | Denial
    | Grant
    | Recall
    | Report
    | Salvage
    | Receipt
    | Dismissal
    | Ask
    | Answer
    | Notice
)
