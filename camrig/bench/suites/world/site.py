"""What a zone's dispatcher and guards both know."""

from typing import NamedTuple, Self

from camrig.system.locations.client import Client
from camrig.system.locations.geo import Place

GUARDS = 3


class Order(NamedTuple):
    """To a guard, who answers with the alert's id."""

    alert: str
    camera: str
    taken: float  # times of day: of the alert's picture,
    since: float  # and between which the guards were where the dispatcher took them to be
    until: float

    def __str__(self) -> str:
        return " ".join(map(str, self))

    @classmethod
    def read(cls, text: str) -> Self:
        alert, camera, *times = text.split()
        return cls(alert, camera, *map(float, times))


def centre(client: Client, servers: str) -> Place:
    """Where the cameras of those servers' zone are."""
    first = servers.split(",")[0]
    return next(zone.at for zone in client.zones.values() if first in map(str, zone.servers))
