"""Did every task end, and did the faults leave any mark on the output?"""

from collections import Counter
from typing import Literal

from camrig.bench.checks import Check, Miss, Result
from camrig.bench.suites.polyphony import reports
from camrig.emulator.events import FaultBegan
from camrig.emulator.model import Duration, below
from camrig.emulator.plan import Process, Ready
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets

_CALM_RUN = 120  # seconds allowed for it


class TasksFinished(Check):
    """Every accepted task is done or dead-lettered, `within` that time of the final healing."""

    check: Literal["tasks-finished"] = "tasks-finished"
    host: str  # where the audit runs
    env: dict[str, str] = {}  # the queue and the storage
    within: Duration = 60

    def validate_targets(self, targets: Targets) -> None:
        with below("host"):
            targets.host(self.host)

    def read_backs(self) -> list[Process]:
        command = f"python3 -m camrig.bench.suites.polyphony.audit {self.within}"
        ready = Ready(exit=0, timeout=self.within + _CALM_RUN)
        return [Process(f"{self.host}/audit", command, self.env, ready=ready)]

    def judge(self, run: RunRecord) -> Result:
        accepted = {each.task: each.doomed for _, each in run.reports(reports.Accepted)}
        if not accepted or not (audits := run.reports(reports.Pending)):
            return Result.inconclusive(f"needs accepted tasks, and a reading by {self.host}/audit")
        at, pending = audits[-1]
        done = {each.task for _, each in run.reports(reports.Finished)}
        dead = {each.task: each.errors for _, each in run.reports(reports.DeadLetter)}
        # A failed attempt is meant to be followed by another, so that is no repeat.
        began = Counter(each.task for _, each in run.reports(reports.Began))
        repeats = sum(max(n - max(len(dead.get(task, ())), 1), 0) for task, n in began.items())
        detail = (
            f"of {len(accepted)} tasks, {len(done)} done and {len(dead)} dead-lettered;"
            f" {repeats} repeats"
        )
        unfinished = sorted(accepted.keys() - done - dead.keys())
        if wrong := [f"{e[-1]}: {task}" for task, e in dead.items() if not accepted.get(task)]:
            return Result.failed(f"{detail}; {len(wrong)} sound tasks were dead-lettered", wrong)
        if wrong := [task for task in done if accepted.get(task)]:
            return Result.failed(f"{detail}; {len(wrong)} that cannot be done passed for it", wrong)
        if unfinished and not pending.count:
            return Result.failed(f"{detail}; {len(unfinished)} lost", unfinished)
        if pending.count:
            misses = [Miss(task, at - self.within, at) for task in unfinished or ["all had ended"]]
            return Result.late(run, f"{detail}; {pending.count} still pending", misses)
        if not repeats:
            return Result.inconclusive(f"{detail}, so no fault struck a task")
        last = max(at for at, _ in run.reports(reports.Began))
        faults = run.events(FaultBegan)
        idle = [fault.label for fault in faults if fault.at > last]
        if len(idle) == len(faults):
            return Result.inconclusive(f"{detail}, but no fault began while tasks were waiting")
        return Result.passed(
            f"{detail}; after the last task began: {', '.join(idle)}" if idle else detail
        )


class SameAsCalm(Check):
    """The output is, byte for byte, that of a run without faults. Needs `tasks-finished`."""

    check: Literal["same-as-calm"] = "same-as-calm"

    def judge(self, run: RunRecord) -> Result:
        if not (found := run.reports(reports.Compared)) or not found[-1][1].files:
            return Result.inconclusive("the audit compared nothing")
        compared = found[-1][1]
        if not compared.differing:
            return Result.passed(f"all {compared.files} files are the same")
        detail = f"{compared.differing} files differ from a calm run's {compared.files}"
        if any(pending.count for _, pending in run.reports(reports.Pending)):
            return Result.inconclusive(f"{detail}, with tasks still pending", compared.examples)
        return Result.failed(detail, compared.examples)
