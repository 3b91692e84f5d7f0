"""What every part of a scenario is made of: a frozen model, and quantities with units."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from camrig import units
from camrig.errors import suggest

Location = tuple[str | int, ...]
_LONGEST = 365 * 86400


class Mistake(ValueError):
    """A wrong value, somewhere below the model that found it."""

    def __init__(self, message: str, *location: str | int) -> None:
        super().__init__(message)
        self.location: Location = location


@contextmanager
def below(*location: str | int) -> Iterator[None]:
    """A ValueError in the block is a Mistake at that place."""
    try:
        yield
    except ValueError as error:
        raise Mistake(str(error), *location, *getattr(error, "location", ())) from None


def key_of(field: str) -> str:
    """`stop_timeout` and `for_` in Python are `stop-timeout` and `for` in a file."""
    return field.rstrip("_").replace("_", "-")


@cache
def _keys(model: type[BaseModel]) -> list[str]:
    return [key_of(name) for name in model.model_fields]


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=key_of,
        validate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:  # `archive:` with nothing after it
            return {}
        for key in data if isinstance(data, dict) else ():
            if key_of(key) not in _keys(cls):
                raise Mistake(f'unknown key "{key}"; {suggest(key, _keys(cls))}', key)
        return data


def _quantity(
    name: str, parse: Callable[[Any], Any], show: Callable[[Any], str]
) -> tuple[Any, ...]:
    schema = {"title": name, "type": ["string", "integer"], "minimum": 0, "maximum": 0}
    return BeforeValidator(parse), PlainSerializer(show), WithJsonSchema(schema)


def _seconds(value: object) -> object:
    """Python may give a number of seconds; everything in a file is text, and needs a unit."""
    seconds = value if isinstance(value, int | float) else units.parse_duration(value)
    if seconds > _LONGEST:
        raise ValueError(f'"{value}" is too long: use up to 365d')
    return seconds


def _resolve(path: Path, info: ValidationInfo) -> Path:
    directory: Path = (info.context or {}).get("directory", Path())
    return Path(os.path.realpath(directory / os.path.expanduser(path)))  # pathlib's two can raise


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


def _flat(value: object) -> object:
    """A list within the list, such as an alias, stands for its elements."""
    if not isinstance(value, list | tuple):
        return _listed(value)
    return [each for part in value for each in (part if isinstance(part, list | tuple) else [part])]


def _no_null(text: str) -> str:
    if "\0" in text:
        raise ValueError("a null character cannot be passed to a program")
    return text


def _not_blank(command: str) -> str:
    if not command.strip():
        raise ValueError("this command is empty: give a shell command")
    return command


Text = Annotated[str, AfterValidator(_no_null)]
Command = Annotated[Text, Field(max_length=100_000), AfterValidator(_not_blank)]
Duration = Annotated[float, Field(ge=0), *_quantity("duration", _seconds, units.format_duration)]
Rate = Annotated[
    int, Field(ge=1000, le=30 * 10**9), *_quantity("rate", units.parse_rate, units.format_rate)
]
Size = Annotated[int, *_quantity("size", units.parse_size, units.format_size)]
Share = Annotated[float, *_quantity("share", units.parse_share, units.format_share)]
FilePath = Annotated[Path, AfterValidator(_resolve)]  # relative to the scenario file
OneOrMore = BeforeValidator(_listed)
Target = Annotated[list[str], Field(min_length=1), BeforeValidator(_flat)]
