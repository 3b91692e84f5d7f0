"""What is stated when a channel is made."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta, Struct

from camrig.errors import suggest
from camrig.system.streams.errors import Refused
from camrig.units import parse_duration, parse_size


class Options(TypedDict, total=False):
    backend: str  # "ring", "sqlite", "null" or "s3://BUCKET/PREFIX"
    max_size: int | str | None  # bytes, or "2GB"
    max_age: timedelta | str | None  # or "7d"
    sync: bool  # every put waits for the disk
    pickling: Sequence[str]  # handlers, mildest first; "none" stores items as they are


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    backend: str = "ring"
    max_size: Annotated[int, Meta(gt=0)] | None = None
    max_age: Annotated[float, Meta(gt=0, le=1e10)] | None = None  # seconds
    sync: bool = False
    pickling: tuple[str, ...] = ()
    replica: bool = False
    pickled: bool = False  # it may hold pickled items: it, or its source, has had a handler

    def but(self, changes: dict[str, Any]) -> "Settings":
        try:
            new = msgspec.convert(msgspec.structs.asdict(self) | changes, Settings)
        except msgspec.ValidationError as error:
            raise Refused(f"wrong setting: {error}") from None
        if set(new.pickling) <= {"none"}:
            return new
        if new.sync:
            raise Refused("sync writes every item to the disk, which pickling avoids: choose one")
        return msgspec.structs.replace(new, pickled=True)


def plain(options: Options) -> dict[str, Any]:
    """The options as changes to `Settings`."""
    changes: dict[str, Any] = dict(options)
    for name in changes.keys() - Options.__annotations__:
        raise Refused(f'no option "{name}"; {suggest(name, Options.__annotations__)}')
    size, age = options.get("max_size"), options.get("max_age")
    try:
        if isinstance(size, str):
            changes["max_size"] = parse_size(size)
        if isinstance(age, timedelta):
            changes["max_age"] = age.total_seconds()
        elif age is not None:
            changes["max_age"] = parse_duration(age)
    except ValueError as error:
        raise Refused(str(error)) from None
    Settings().but(changes)
    return changes
