"""A tiling task: the paper's prefix and image address, and where the pyramid goes."""

import hashlib
import json
from typing import Literal, Self

import msgspec

from camrig.system.polyphony.errors import Hopeless
from camrig.system.polyphony.handlers import TILE
from camrig.system.polyphony.storage import Storage

PRIVATE = ".harmonic"  # in the output: the catalogue, and pyramids under way
CATALOGUE = f"{PRIVATE}/catalogue.json"
REGION = 128  # megapixels


class Job(msgspec.Struct, omit_defaults=True, frozen=True):
    format: Literal[1]
    source: str
    state: str  # of the source when it was queued
    out: str
    name: str
    run: str = ""  # tells this command's dead letters from older ones
    region: float = REGION
    part: int | Literal["all", "rest"] = "all"  # or one band, or the levels that bands leave

    @property
    def text(self) -> str:
        # Unlike msgspec, the json module can carry a file name that is not UTF-8.
        return TILE + json.dumps(msgspec.to_builtins(self))

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return msgspec.convert(json.loads(text.removeprefix(TILE)), cls)
        except ValueError as error:
            raise Hopeless(f"not a task that `camrig system tile` made: {error}") from error

    @property
    def workplace(self) -> str:
        return workplace(self.name, self.state)


def workplace(name: str, state: str) -> str:
    """The folder for what bands leave. With `_files` added, it holds the tiles until published."""
    return f"{PRIVATE}/{hashlib.sha256(ascii((name, state)).encode()).hexdigest()[:24]}"


def sweep(out: Storage, workplace: str) -> None:
    out.remove(f"{workplace}_files")
    out.remove(workplace)
