import re
from collections.abc import Iterator
from typing import Literal, Self

from pydantic import model_validator

from camrig.bench.checks.base import Check, Result, cut_short
from camrig.emulator.model import Target, below
from camrig.emulator.record import RunRecord, shortened
from camrig.emulator.targets import Targets
from camrig.emulator.topology import Pattern


class Log(Check):
    """Each target's output `has` a line that matches a regular expression, or `lacks` one."""

    check: Literal["log"] = "log"
    target: Target
    """The processes."""
    has: Pattern | None = None
    """A Python regular expression that some line must match."""
    lacks: Pattern | None = None
    """One that no line may match."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.has or self.lacks):
            raise ValueError("a log check needs `has` or `lacks`")
        return self

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            targets.processes(self.target)

    def judge(self, run: RunRecord) -> Result:
        names = run.targets.processes(self.target)
        found, problems, unknown = [], {}, {}
        for name in names:
            if not run.log(name).exists():
                unknown[name] = f"{name} has no log"
            elif self.lacks and (line := next(_matches(run, name, self.lacks), None)):
                problems[name] = line
            elif self.has and (line := next(_matches(run, name, self.has), None)):
                found.append(line)
            elif self.has and cut_short(run):
                unknown[name] = f"{name} had no such line when the run was cut short"
            elif self.has:
                problems[name] = f'{name} has no line that matches "{self.has}"'
        wanted = " and ".join(
            f'{verb} "{pattern}"'
            for verb, pattern in (("have", self.has), ("lack", self.lacks))
            if pattern
        )
        detail = f"{len(names) - len(problems) - len(unknown)} of {len(names)} logs {wanted}"
        if problems:
            return Result.failed(detail, problems.values())
        if unknown:
            return Result.inconclusive(detail, unknown.values())
        return Result.passed(detail, found[:3])


def _matches(run: RunRecord, process: str, pattern: str) -> Iterator[str]:
    search = re.compile(pattern).search
    with open(run.log(process), encoding="utf-8", errors="replace") as log:
        for number, line in enumerate(log, 1):
            if search(line):
                yield f"{process}:{number}: {shortened(line.strip(), 200)}"
