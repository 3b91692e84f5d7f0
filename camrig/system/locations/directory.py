"""The list of zones, as a file and as the reply to `zones`."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from camrig.errors import UsageError
from camrig.system.locations.geo import Place, on_earth
from camrig.system.service.address import Address, parse_address

_LINE = re.compile(r'(\d+) "(.*?)" \[(\S+) (\S+)\](.*?)( here)?')
_MOST_BYTES = 100_000
_MOST_ZONES = 100  # each links to every other


class Entry(NamedTuple):
    id: int
    name: str
    at: Place
    servers: list[Address]

    def line(self, here: int) -> str:
        servers = "".join(f' "{server}"' for server in self.servers)
        mark = " here" if self.id == here else ""
        return f'{self.id} "{self.name}" [{self.at[0]!r} {self.at[1]!r}]{servers}{mark}'


def read_line(line: str) -> tuple[Entry, bool]:
    """The entry, and whether it is the zone that answered."""
    if not (match := _LINE.fullmatch(line)):
        raise ValueError(f"{line!r} does not describe a zone")
    servers = [parse_address(server.strip('"')) for server in match[5].split()]
    place = float(match[3]), float(match[4])
    return Entry(int(match[1]), match[2], place, servers), bool(match[6])


class _Zone(msgspec.Struct, forbid_unknown_fields=True):
    id: Annotated[int, msgspec.Meta(ge=1, le=9999)]
    at: Place
    servers: Annotated[list[str], msgspec.Meta(min_length=1, max_length=16)]
    name: Annotated[str, msgspec.Meta(max_length=100)] = ""


class _File(msgspec.Struct, forbid_unknown_fields=True):
    zone: Annotated[list[_Zone], msgspec.Meta(max_length=_MOST_ZONES)]
    format: Annotated[int, msgspec.Meta(ge=1, le=1)] = 1


def read_zones(path: Path) -> dict[int, Entry]:
    zones: dict[int, Entry] = {}
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise ValueError(f"it may have {_MOST_BYTES // 1000} kB at most")
        for zone in msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), _File).zone:
            if zone.id in zones:
                raise ValueError(f"two zones have the id {zone.id}")
            if not on_earth(*zone.at):
                raise ValueError(f"zone {zone.id} is at {list(zone.at)}, which is not on Earth")
            if re.search(r'["\x00-\x1f]', zone.name):
                raise ValueError(f"the name {zone.name!r} has a quote or a control character")
            servers = [parse_address(server) for server in zone.servers]
            for server in servers:
                if re.search(r'["\s]', server.host) or not server.port or len(server.host) > 253:
                    raise ValueError(f"{str(server)!r} is not one server's address")
            zones[zone.id] = Entry(zone.id, zone.name or f"zone-{zone.id}", zone.at, servers)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(
            f"{path}: {error}. The file is TOML in UTF-8, and each [[zone]] has "
            'id = 1, at = [LATITUDE, LONGITUDE] and servers = ["HOST:PORT"]'
        ) from error
    return zones
