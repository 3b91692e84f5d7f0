"""What the client library returns, and how it is read from a server's lines."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from camrig.system.locations.geo import Place


class Account(NamedTuple):
    user: str
    token: str = ""  # an open server gives none
    stay: int = 0  # the latest that a zone has named


class Sighting(NamedTuple):
    user: str
    place: Place
    time: float


class Message(NamedTuple):
    sender: str
    text: str


class Neighbour(NamedTuple):
    user: str
    place: Place
    time: float
    metres: float


class Neighbours(list[Neighbour]):
    """Nearest first. Unless `unheard` is empty, somebody may be missing or out of date."""

    unheard: set[int]  # zones that did not answer the client, or each other


def words(line: str) -> list[str]:
    return re.findall(r'[^\s"#\[\]]+', line)


def sighting(user: str, latitude: str, longitude: str, time: str) -> Sighting:
    return Sighting(user, (float(latitude), float(longitude)), float(time))


def neighbours(replies: Iterable[tuple[int, list[str] | None]], count: int) -> Neighbours:
    """From each zone's reply to `nearby`, or None. Two zones list a traveller."""
    found, unheard = [], set()
    for zone, lines in replies:
        if lines is None:
            unheard.add(zone)
        for row in map(words, lines or ()):
            if row[0] == "unheard":
                unheard.add(int(row[1]))
            else:
                found.append(Neighbour(*sighting(*row[:4]), float(row[4])))
    newest = {each.user: each for each in sorted(found, key=lambda each: each.time)}
    nearest = Neighbours(sorted(newest.values(), key=lambda each: each.metres)[:count])
    nearest.unheard = unheard
    return nearest
