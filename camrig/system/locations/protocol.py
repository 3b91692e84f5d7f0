"""The lines that clients send, and the pieces of replies."""

import re
from collections.abc import Callable
from math import isfinite
from typing import Annotated, Any

import msgspec

from camrig.errors import suggest
from camrig.system.locations.geo import Fix, Place, on_earth

MAX_LINE = 1024
SUCCESS = "SUCCESS\n"
_encode = msgspec.json.Encoder().encode  # as exact as `repr` for floats, and much faster


class Refused(Exception):
    """A `FAILED` reply: one word for programs, and the rest for people."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(f"{code} {reason}")
        self.code, self.reason = code, reason

    @property
    def line(self) -> str:
        return f"FAILED {self}\n"


OVERLOADED = "overloaded", "this server is too busy: wait, and try again"


def home_of(user: str) -> int:
    return int(user.partition("-")[0])


def place_text(fix: Fix) -> str:
    return _encode(fix[1:]).decode().replace(",", " ")


def numbers(*values: Place | float) -> str:
    return _encode(values).decode()[1:-1].replace(",", " ")


def fix_text(fix: Fix) -> str:
    return numbers(fix[1:], fix[0])


def _number(text: str) -> float:
    if not isfinite(number := float(text)):
        raise Refused("range", f"{text} is not a finite number")
    return number


def _place(text: str) -> Place:
    north, east = text.split()
    latitude, longitude = float(north), float(east)
    if not on_earth(latitude, longitude):
        raise Refused("range", "latitude goes from -90 to 90, and longitude from -180 to 180")
    return latitude, longitude


_NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)"
_TEXT = r'\s*"([^"\x00-\x1f\x7f-\x9f\u2028\u2029]*)"', str
_USER = r'"([1-9]\d{0,3}-[1-9]\d{0,11})"'
_PARTS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "USER": (rf"\s*{_USER}", str),
    "PLACE": (rf"\s*\[\s*({_NUMBER}\s+{_NUMBER})\s*\]", _place),
    "TOKEN": _TEXT,
    "TEXT": _TEXT,
    **dict.fromkeys(["TIME", "FROM", "TO", "METRES"], (rf"\s+({_NUMBER})", _number)),
    **dict.fromkeys(["COUNT", "STAY"], (r"\s+(\d{1,18})", int)),
}
# A part that ends in `?` may be left out.
COMMANDS = {
    "newuser": "",
    "login": "USER TOKEN",
    "update": "user USER PLACE TIME? STAY?",
    "fetch": "USER",
    "subscribe": "USER USER",
    "unsubscribe": "USER USER",
    "approve": "USER USER",
    "remove": "USER USER",
    "subscribers": "USER",
    "requests": "USER",
    "poll": "USER",
    "tell": "USER USER TEXT",
    "nearby": "PLACE METRES COUNT?",
    "history": "USER FROM TO",
    "zones": "",
}


def _compile(verb: str) -> tuple[re.Pattern[str], list[Callable[[str], Any]]]:
    pattern, readers = rf"\s*{verb}", []
    for word in COMMANDS[verb].split():
        if part := _PARTS.get(word.rstrip("?")):
            pattern += f"(?:{part[0]}){'?' * word.endswith('?')}"
            readers.append(part[1])
        else:
            pattern += rf"\s+{word}"
    return re.compile(pattern + r"\s*", re.ASCII | re.IGNORECASE), readers


_GRAMMAR = {verb: _compile(verb) for verb in COMMANDS}


def parse(line: str) -> tuple[str, tuple[Any, ...]]:
    """The command's name and arguments; None stands for one left out. Raises Refused."""
    verb = re.split(r'["\[\s]', line.lstrip(), maxsplit=1)[0].lower()
    if verb not in _GRAMMAR:
        raise Refused("syntax", f"no command {verb[:20]!a}; {suggest(verb[:20], COMMANDS)}")
    pattern, readers = _GRAMMAR[verb]
    if not (match := pattern.fullmatch(line)):
        form = f"{verb} {COMMANDS[verb]}".replace("USER", '"ZONE-SERIAL"')
        form = re.sub("TEXT|TOKEN", r'"\g<0>"', form.replace("PLACE", "[LATITUDE LONGITUDE]"))
        raise Refused("syntax", "write: " + re.sub(r"(\w+)\?", r"(optional \1)", form).strip())
    pairs = zip(readers, match.groups(), strict=True)
    return verb, tuple(None if text is None else read(text) for read, text in pairs)


class Update(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    user: str
    place: tuple[
        Annotated[float, msgspec.Meta(ge=-90, le=90)],
        Annotated[float, msgspec.Meta(ge=-180, le=180)],
    ]
    time: float | None = None
    stay: Annotated[int, msgspec.Meta(lt=10**18)] | None = None


_PLAIN = re.compile(rf"update user {_USER} \[[-.0-9]+ [-.0-9]+\][ .0-9]*\r?".encode()).fullmatch
_decode_update = msgspec.json.Decoder(Update).decode


def plain_update(line: bytes) -> Update | None:
    """A short cut for nearly every line that is sent: with commas, it is JSON, which is read three
    times as fast. None leaves the line to `parse`."""
    if _PLAIN(line):
        try:
            return _decode_update(b"[%b]" % line[12:].replace(b" ", b","))
        except msgspec.DecodeError:
            pass
    return None
