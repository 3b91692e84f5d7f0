"""A judged run, as `result.json` has it."""

from msgspec import Struct

from camrig.bench.checks.base import Verdict

FORMAT = 1


class Judged(Struct):
    name: str
    verdict: Verdict
    detail: str
    evidence: list[str]


class FaultReport(Struct):
    label: str
    at: float  # seconds after time zero
    until: float
    took_effect: bool
    evidence: list[str]


class Outcome(Struct):
    format: int
    verdict: Verdict
    seed: int
    name: str
    seconds: float
    checks: list[Judged]
    faults: list[FaultReport]

    @property
    def exit_status(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]

    def __str__(self) -> str:
        lines = [f"verdict: {self.verdict}"]
        for check in self.checks:
            lines.append(f"{check.verdict}: {check.name}: {check.detail}")
            lines += [f"    {line}" for line in check.evidence]
        return "\n".join(lines)
