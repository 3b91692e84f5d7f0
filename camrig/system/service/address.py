"""Where a server listens."""

from typing import NamedTuple


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str | Address) -> Address:
    """From `HOST:PORT` or `[::1]:PORT`. A port alone means loopback."""
    host, _, port = str(text).strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535 or "/" in host:
        raise ValueError(f'"{text}" is not an address: write it like 127.0.0.1:8080')
    return Address(host.strip("[]") or "127.0.0.1", int(port))
