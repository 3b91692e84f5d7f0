"""Quantities as people write them: `1m30s`, `1 Gbit/s`, `8MB`, `0.1%`.

Every parser raises ValueError with a message that shows how to write the value.
"""

import math
import re

_NUMBER = r"(\d{1,15}(?:\.\d*)?|\.\d+)"
_PART = re.compile(rf"{_NUMBER}\s*([a-zµμ]+)\s*")
_QUANTITY = re.compile(rf"{_NUMBER}\s*([A-Za-z/%]*)")
_SECONDS = {
    name: seconds
    for names, seconds in [
        ("us µs μs", 1e-6),
        ("ms", 1e-3),
        ("s sec secs second seconds", 1.0),
        ("m min mins minute minutes", 60.0),
        ("h hr hour hours", 3600.0),
        ("d day days", 86400.0),
    ]
    for name in names.split()
}
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_BYTES = {f"{prefix}b": factor for prefix, factor in _PREFIXES.items()} | {
    f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)
}


def _split(value: object) -> tuple[float, str]:
    """The number and its unit; the unit is `?` when the value is no quantity at all."""
    match = _QUANTITY.fullmatch(str(value).strip())
    return (float(match[1]), match[2]) if match else (0.0, "?")


def parse_duration(value: object) -> float:
    """Seconds, from `45ms`, `1m30s` or `8 h`."""
    text = str(value).strip().lower()
    number, unit = _split(text)
    if not unit:
        if number:
            raise ValueError(f'"{value}" needs a unit: write {text}s or {text}ms')
        return 0.0
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f'"{value}" is not a duration: write it like 45ms, 20s, 1m30s or 8h')
    return round(sum(float(number) * _SECONDS[unit] for number, unit in parts), 9)


def parse_rate(value: object) -> int:
    """Bits a second, from `900kbit`, `1 Gbit/s` or `100Mbps`."""
    number, unit = _split(value)
    match = re.fullmatch(r"(?i:([kmg]?)bits?(?:/s)?)|([kKMG])b(?:ps|/s)", unit)
    if match:
        rate = round(number * _PREFIXES[(match[1] or match[2] or "").lower()])
        if rate < 1:
            raise ValueError(f'a rate must be above zero, and "{value}" is not')
        return rate
    if not unit:
        raise ValueError(
            f'"{value}" needs a unit: write {value}bit if you mean bits a second, '
            f"{number * 8:.12g}bit if you mean bytes, or {value}kbit, {value}mbit"
        )
    if match := re.fullmatch(r"([kmg]?)b(?:ps|/s)?", unit.lower()):
        raise ValueError(
            f'"{value}" can mean bits or bytes (to tc, mbps is bytes): write '
            f"{number:.12g}{match[1]}bit for bits or {number * 8:.12g}{match[1]}bit for bytes"
        )
    raise ValueError(f'"{value}" is not a rate: write it like 900kbit, 100mbit or 1gbit')


def parse_size(value: object) -> int:
    """Bytes, from `8MB` (powers of 1000) or `64KiB` (powers of 1024)."""
    number, unit = _split(value)
    if unit.lower() not in _BYTES:
        raise ValueError(f'"{value}" is not a size: write it like 512B, 64kB, 8MB or 2GiB')
    return round(number * _BYTES[unit.lower()])


def parse_share(value: object) -> float:
    """A fraction from 0 to 1, from `0.1%`."""
    number, unit = _split(value)
    if not unit and number:
        other = f" or {number * 100:.12g}%" if number <= 1 else ""
        raise ValueError(f'"{value}" needs a percent sign: write {value}%{other}')
    if unit not in ("%", "") or number > 100:
        raise ValueError(f'"{value}" is not a share: write it like 0.1% or 50%, up to 100%')
    return number / 100


def share_of(count: int, share: float) -> int:
    """Rounded up, but not for a float's error: 25 * 0.28 is 7.000000000000001."""
    return math.ceil(round(count * share, 9))


def _decimal(number: float) -> str:
    return f"{number:.9f}".rstrip("0").rstrip(".")


def format_duration(seconds: float) -> str:
    return f"{_decimal(seconds * 1000)}ms" if 0 < seconds < 1 else f"{_decimal(seconds)}s"


def _prefixed(number: int, units: list[str]) -> str:
    power = min((len(str(number)) - 1) // 3, len(units) - 1)
    return _decimal(number / 1000**power) + units[power]


def format_rate(bits: int) -> str:
    return _prefixed(bits, ["bit", "kbit", "mbit", "gbit"])


def format_size(size: int) -> str:
    return _prefixed(size, ["B", "kB", "MB", "GB"])


def format_share(share: float) -> str:
    return f"{_decimal(share * 100)}%"
