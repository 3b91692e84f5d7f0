"""What every check has, and what it returns."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from msgspec import Struct

from camrig.bench import lag
from camrig.bench.kinds import Kind
from camrig.emulator.events import RigBroke
from camrig.emulator.plan import Process
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets

Verdict = Literal["pass", "inconclusive", "fail"]
RANKED: list[Verdict] = ["pass", "inconclusive", "fail"]  # the later outranks the earlier
_OFFENDERS = 10


class Miss(NamedTuple):
    """Something that should have happened between two times, and did not."""

    what: str
    start: float
    end: float


class Result(Struct):
    verdict: Verdict
    detail: str
    evidence: list[str] = []

    def __post_init__(self) -> None:
        if self.verdict not in RANKED:
            raise ValueError(f'no verdict "{self.verdict}": use one of {", ".join(RANKED)}')
        # Half a character, as in a file name that is not UTF-8, cannot be saved or printed.
        self.detail, *self.evidence = (
            str(text).encode(errors="replace").decode() for text in (self.detail, *self.evidence)
        )

    @classmethod
    def of(cls, verdict: Verdict, detail: str, evidence: Iterable[object]) -> "Result":
        lines = [evidence] if isinstance(evidence, str) else [str(line) for line in evidence]
        more = [f"and {len(lines) - _OFFENDERS} more"] if len(lines) > _OFFENDERS else []
        return cls(verdict, detail, lines[:_OFFENDERS] + more)

    @classmethod
    def passed(cls, detail: str, evidence: Iterable[object] = ()) -> "Result":
        return cls.of("pass", detail, evidence)

    @classmethod
    def failed(cls, detail: str, evidence: Iterable[object] = ()) -> "Result":
        return cls.of("fail", detail, evidence)

    @classmethod
    def inconclusive(cls, detail: str, evidence: Iterable[object] = ()) -> "Result":
        return cls.of("inconclusive", detail, evidence)

    @classmethod
    def late(cls, run: RunRecord, detail: str, misses: Sequence[Miss]) -> "Result":
        """A failure of timing, which stands only if the emulator kept up during some miss."""
        excuses = {period: lag.excuse(run, *period) for period in {miss[1:] for miss in misses}}
        if accused := [miss.what for miss in misses if not excuses[miss[1:]]]:
            return cls.failed(detail, accused)
        excuse = excuses[misses[0][1:]]
        return cls.inconclusive(f"{detail}, but {excuse}", (miss.what for miss in misses))


def cut_short(run: RunRecord) -> bool:
    """If so, what has not happened yet might still have."""
    return bool(run.phase("interrupted") or not run.phase("end") or run.events(RigBroke))


class Check(Kind):
    """A judgement of the run's record."""

    key: ClassVar[str] = "check"
    family: ClassVar[dict[str, Any]] = {}

    early: ClassVar[bool] = False  # whether a failure found before the run has ended is final

    check: str
    """Which check."""

    def judge(self, run: RunRecord) -> Result:
        raise NotImplementedError("a check needs a judge() method")

    def validate_targets(self, targets: Targets) -> None:
        """Called before anything starts. Raises ValueError if the check names what is not there."""

    def recovering(self, run: RunRecord) -> bool:
        """After the faults are healed: whether more time could still change the result.

        The bench waits while this is true, so it must turn false as `run.latest` advances.
        """
        return False

    def follow(self, run: RunRecord, stop: threading.Event) -> None:
        """Runs in a thread during a soak, to save evidence that would be gone by the end."""

    def read_backs(self) -> list[Process]:
        """Processes to start, and await the readiness of, once recovery is over."""
        return []
