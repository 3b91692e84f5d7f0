"""The run record: `events.jsonl`, which only the init appends to, and the logs beside it."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from camrig.emulator.effects import AnyEffect
from camrig.emulator.events import (
    FORMAT,
    AnyEvent,
    Event,
    FaultBegan,
    FramesDropped,
    Lag,
    Phase,
    Reported,
    RigBegan,
    Taking,
    Traffic,
    Turns,
    Usage,
)
from camrig.emulator.targets import Targets
from camrig.errors import UsageError

E = TypeVar("E", bound=Event)
T = TypeVar("T")
EVENTS = "events.jsonl"
# With the lags, nearly all of a long record.
_PLENTIFUL = (Usage, Taking, Traffic, Reported, Turns, FramesDropped)
_BLOCK = 1 << 18
# A word that is cut goes whole: what is left of a password would not be recognised and hidden.
_WORD = re.compile(r"[^\s\"',]*")


def log_path(directory: Path, process: str) -> Path:
    return directory / "logs" / f"{process}.log"


def shortened(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return _WORD.sub("", text[longest::-1], count=1)[::-1]


def log_lines(path: Path, start: int, size: int) -> list[str]:
    """Those in that many bytes, of which some may lie before the file's start."""
    with open(path, "rb") as log:
        size += start - log.seek(max(start, 0))
        part = log.read(size + 1)
    text = part.decode(errors="replace")
    if len(part) > size:
        text = shortened(text, len(text) - 1)
    return (_WORD.sub("", text, count=1) if start > 0 else text).splitlines()


def tail(path: Path, lines: int = 10) -> list[str]:
    return log_lines(path, path.stat().st_size - 400 * lines, 400 * lines)[-lines:]


class Recorder:
    """Unbuffered, so that the record outlasts `kill -9`."""

    def __init__(self, directory: Path) -> None:
        self._file = open(directory / EVENTS, "ab", buffering=0)  # noqa: SIM115
        self.observers: list[Callable[[Event], None]] = []

    def __call__(self, event: Event) -> None:
        event.at = event.at or time.monotonic()
        self._file.write(msgspec.json.encode(event) + b"\n")
        for observe in self.observers:
            observe(event)


class _Header(msgspec.Struct):
    format: int


class _OnDisk(Sequence[E]):
    """The events of one kind, which are read from the file each time that they are gone through."""

    def __init__(self, path: Path, kind: type[E]) -> None:
        self._path, self._decoder = path, msgspec.json.Decoder(kind)
        # msgspec writes the tag first, and no line break within a value.
        self._lines = re.compile(rb'\n(\{"event":"%s".*)' % kind.__name__.encode())
        self._count = self._start = self._stop = 0

    def note(self, event: E, start: int, stop: int) -> None:
        """There is one more, between those bytes."""
        self._count, self._start, self._stop = self._count + 1, self._start or start, stop

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[E]:
        return self._read(self._start, self._stop)

    def _read(self, start: int, stop: int) -> Iterator[E]:
        with open(self._path, "rb") as file:
            file.seek(start)
            while block := file.read(min(_BLOCK, stop - file.tell())):
                rest = b"" if block.endswith(b"\n") else file.readline()
                lines = self._lines.findall(b"".join((b"\n", block, rest)))
                yield from self._decoder.decode_lines(b"\n".join(lines))

    def __getitem__(self, place: Any) -> Any:
        return list(self)[place]

    def __reversed__(self) -> Iterator[E]:
        return reversed(list(self))


@dataclass
class _Part:
    start: int  # bytes
    stop: int
    since: float
    until: float


class _Lags(_OnDisk[Lag]):
    """They are looked up by time for every miss, so each block of the file notes what it covers."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, Lag)
        self._parts: list[_Part] = []

    def note(self, event: Lag, start: int, stop: int) -> None:
        super().note(event, start, stop)
        if not self._parts or stop - self._parts[-1].start > _BLOCK:
            self._parts.append(_Part(start, stop, event.since, event.at))
        part = self._parts[-1]
        part.stop = stop
        part.since, part.until = min(part.since, event.since), max(part.until, event.at)

    def during(self, start: float, end: float) -> list[Lag]:
        parts = (part for part in self._parts if part.until > start and part.since < end)
        lags = (lag for part in parts for lag in self._read(part.start, part.stop))
        return [lag for lag in lags if lag.at > start and lag.since < end]


class RunRecord:
    """A run's directory, for reading. The run may be going on, or may have been killed."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.latest = 0.0  # the time of the newest event
        self._events: dict[type, list[Event]] = defaultdict(list)
        self._on_disk: dict[type, _OnDisk[Any]] = {
            kind: _OnDisk(directory / EVENTS, kind) for kind in _PLENTIFUL
        }
        self._on_disk[Lag] = self._lags = _Lags(directory / EVENTS)
        self._phases: dict[str, float] = {}
        self._effects: dict[AnyEffect, AnyEffect] = {}
        self._offset = 0
        self._decoder = msgspec.json.Decoder(AnyEvent)
        self.refresh()

    def refresh(self) -> None:
        """Reads what has been appended since the last call."""
        path = self.directory / EVENTS
        with open(path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break  # being written, or torn by a kill
                try:
                    if not self._offset and msgspec.json.decode(line, type=_Header).format > FORMAT:
                        raise UsageError(
                            f"{path} was written by a newer camrig: upgrade to read it"
                        )
                    event = self._decoder.decode(line)
                except msgspec.DecodeError as error:
                    raise UsageError(f"{path} is damaged at byte {self._offset}: {error}") from None
                start, self._offset = self._offset, self._offset + len(line)
                if (its := self._on_disk.get(type(event))) is None:
                    self._events[type(event)].append(event)
                else:
                    its.note(event, start, self._offset)
                if isinstance(event, Phase):
                    self._phases[event.name] = event.at
                elif isinstance(event, FaultBegan):  # each cut of a zone names every node anew
                    event.effects = [self._effects.setdefault(e, e) for e in event.effects]
                self.latest = max(self.latest, event.at)

    def events(self, kind: type[E]) -> Sequence[E]:
        """Samples and reports are not held in memory: go through them once, and keep little."""
        found: Sequence[Any] = self._on_disk.get(kind) or self._events[kind]
        return found

    def lags(self, start: float, end: float) -> list[Lag]:
        """Those that overlap that period."""
        return self._lags.during(start, end)

    def reports(self, kind: type[T]) -> list[tuple[float, T]]:
        """What workloads wrote that reads as that type (a tagged Struct, say), with its time."""
        found = []
        tag = getattr(getattr(kind, "__struct_config__", None), "tag_field", None)
        for event in self.events(Reported):
            if tag is None or (isinstance(event.data, dict) and tag in event.data):
                with suppress(msgspec.ValidationError):
                    found.append((event.at, msgspec.convert(event.data, kind)))
        return found

    @property
    def rig(self) -> RigBegan:
        return self.events(RigBegan)[0]

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.rig.nodes, self.rig.processes)

    def phase(self, name: str) -> float | None:
        """When the run last entered that phase, if it did."""
        return self._phases.get(name)

    @property
    def zero(self) -> float:
        return self.phase("zero") or self.rig.at

    @property
    def began(self) -> float:
        """What came before this belongs to earlier tests on the same rig."""
        zeros = [event.at for event in self.events(Phase) if event.name == "zero"]
        return zeros[-1] if len(zeros) > 1 else 0.0

    @property
    def healed(self) -> float:
        return self.phase("healed") or self.end

    @property
    def end(self) -> float:
        """When the bench began to stop things; until then, the newest event."""
        return self.phase("end") or self.latest

    def clock(self, at: float) -> str:
        """A time as the scenario counts it."""
        return f"{at - self.zero:.1f} s"

    def log(self, process: str) -> Path:
        return log_path(self.directory, process)
