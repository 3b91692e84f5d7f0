import signal
from typing import ClassVar, Literal

from camrig.bench.checks.base import Check, Result
from camrig.bench.outages import periods
from camrig.emulator.events import ProcessExited, ProcessStarted, RigBroke
from camrig.emulator.model import Duration, Target, below
from camrig.emulator.record import RunRecord, tail
from camrig.emulator.targets import Targets


def how_it_ended(status: int) -> str:
    if -status in signal.valid_signals() and -status < signal.SIGRTMIN:
        return f"died of {signal.Signals(-status).name}"
    return f"exited with status {status}"


def _end(run: RunRecord) -> float:
    """A death that follows the emulator's own is not the program's fault."""
    return min([run.end, *(event.at for event in run.events(RigBroke))])


class Running(Check):
    """The processes are alive at the end, and none died unless a fault killed it."""

    early: ClassVar[bool] = True

    check: Literal["running"] = "running"
    target: Target = ["*/*"]
    """The processes."""
    within: Duration = 3
    """The time allowed for a restart after the last fault."""

    def validate_targets(self, targets: Targets) -> None:
        with below("target"):
            targets.processes(self.target)

    def recovering(self, run: RunRecord) -> bool:
        killed = any(last and last.cause == "fault" for last in self._down(run).values())
        return killed and run.latest < run.healed + self.within

    def judge(self, run: RunRecord) -> Result:
        names = set(run.targets.processes(self.target))
        exits = [e for e in run.events(ProcessExited) if e.process in names and e.at <= _end(run)]
        names -= {exit.process for exit in exits if exit.cause == "done"}
        if not names:
            return Result.inconclusive("every target was meant to exit")
        problems: dict[str, str] = {}
        for exit in exits:
            if exit.cause == "itself" and exit.at >= run.began and exit.process not in problems:
                said = "".join(f"; its log ends: {line}" for line in tail(run.log(exit.process), 1))
                problems[exit.process] = (
                    f"{how_it_ended(exit.status)} at {run.clock(exit.at)}{said}"
                )
        waiting, due = [], self._due(run)
        for name, last in self._down(run).items():
            if last and last.cause == "fault" and _end(run) < due:
                waiting.append(name)
                continue
            problems.setdefault(
                name, f"was down from {run.clock(last.at)} to the end" if last else "never started"
            )
        if problems:
            evidence = (f"{name} {problem}" for name, problem in problems.items())
            return Result.failed(f"{len(problems)} of {len(names)} did not keep running", evidence)
        if waiting:
            detail = f"the run ended while {len(waiting)} of {len(names)} still had time to restart"
            return Result.inconclusive(detail, waiting)
        kills = sum(exit.cause == "fault" for exit in exits)
        return Result.passed(
            f"{len(names)} of {len(names)} alive at the end; {kills} killed by faults"
        )

    def _due(self, run: RunRecord) -> float:
        """When the killed must be back. A soak that is still going asks at the end of each calm."""
        if run.phase("healed"):
            return run.healed + self.within
        return max((end for _, end in periods(run)), default=run.latest) + self.within

    def _down(self, run: RunRecord) -> dict[str, ProcessExited | None]:
        """The targets that should be alive at the end and are not, each with its last exit."""
        started = {e.process: e.at for e in run.events(ProcessStarted) if e.at <= _end(run)}
        exits = {e.process: e for e in run.events(ProcessExited) if e.at <= _end(run)}
        down: dict[str, ProcessExited | None] = {}
        for name in run.targets.processes(self.target):
            last = exits.get(name)
            if name not in started or (last and last.at >= started[name] and last.cause != "done"):
                down[name] = last
        return down
