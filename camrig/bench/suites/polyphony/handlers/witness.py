"""The workers' plug-in: Harmonic's own handler, with each attempt written to the run record."""

from camrig.bench.suites.polyphony.reports import Accepted, Began, Finished
from camrig.bench.suites.reporting import report
from camrig.system.polyphony.harmonic import handler


def handles(task: str) -> bool:
    return True


def handle(task: str) -> list[str]:
    report(Began(task))
    if task.startswith("fail"):
        raise RuntimeError("this task always fails")
    follow_ups = handler.handle(task).result()
    for follow_up in follow_ups:
        report(Accepted(follow_up))
    report(Finished(task))
    return follow_ups
