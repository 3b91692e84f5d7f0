"""Judges a run's directory, and writes `result.json`, `junit.xml` and `report.html` into it."""

import traceback
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import msgspec

from camrig.bench.checks.base import RANKED, Check, Miss, Result, cut_short
from camrig.bench.junit import junit
from camrig.bench.outages import periods
from camrig.bench.outcome import FORMAT, FaultReport, Judged
from camrig.bench.outcome import Outcome as Outcome
from camrig.bench.ramps import RAMP
from camrig.bench.report import page
from camrig.bench.scenario import Scenario
from camrig.bench.secrets import redactor
from camrig.emulator.events import (
    FaultMissed,
    FaultProved,
    ProcessNeverReady,
    ProcessStarted,
    RigBegan,
    RigBroke,
)
from camrig.emulator.record import RunRecord, tail
from camrig.errors import UsageError
from camrig.units import format_size


def _faults(run: RunRecord, redact: Callable[[str], str]) -> list[FaultReport]:
    proved: dict[int, set[int]] = defaultdict(set)
    evidence: dict[int, list[str]] = defaultdict(list)
    for miss in run.events(FaultMissed):
        evidence[miss.id].append(miss.reason)
    for proof in run.events(FaultProved):
        proved[proof.id].update(proof.effects)
        evidence[proof.id].append(proof.evidence)
    return [
        FaultReport(
            fault.label,
            round(fault.at - run.zero, 3),
            round(end - run.zero, 3),
            len(proved[fault.id]) == len(fault.effects) > 0,
            [*map(redact, evidence[fault.id][:10])] or ["nothing showed that it acted"],
        )
        for fault, end in periods(run)
        if fault.fault != RAMP
    ]


def _never_ready(run: RunRecord) -> Result:
    if not (failures := run.events(ProcessNeverReady)):
        broke = (event.reason for event in run.events(RigBroke))
        return Result.inconclusive("the run ended before every process was ready", broke)
    first = failures[0]
    detail = f"{first.process} never got ready: {first.reason}"
    result = Result.failed(detail, tail(run.log(first.process)))
    if first.timed_out:
        began = next(e.at for e in run.events(ProcessStarted) if e.process == first.process)
        late = Result.late(run, detail, [Miss(detail, began, first.at)])
        return Result(late.verdict, late.detail, result.evidence)
    return result


def _own_checks(
    run: RunRecord, scenario: Scenario, faults: list[FaultReport], failed: bool
) -> dict[str, Result]:
    """What every run must get right. They are listed only when they do not pass."""
    results = {}
    if broke := run.events(RigBroke):
        results["rig"] = Result.inconclusive(broke[0].reason)
    elif run.phase("low-disk"):
        floor = format_size(scenario.chaos.min_free)
        results["complete"] = Result.inconclusive(
            f"the disk had under {floor} free at {run.clock(run.healed)}"
        )
    elif run.phase("failed"):
        if not failed:
            results["complete"] = Result.inconclusive("the soak stopped for a failure that passed")
    elif cut_short(run):
        results["complete"] = Result.inconclusive(
            f"the run was cut short at {run.clock(run.healed)}"
        )
    elif len(faults) < len(scenario.faults):
        results["complete"] = Result.inconclusive(
            f"{len(faults)} of {len(scenario.faults)} faults began"
        )
    if idle := [fault for fault in faults if not fault.took_effect]:
        results["faults"] = Result.inconclusive(
            f"{len(idle)} of {len(faults)} faults did not prove that they took effect",
            (f"`{fault.label}` at {fault.at:.1f} s: {fault.evidence[0]}" for fault in idle),
        )
    if not scenario.checks:
        results["checks"] = Result.inconclusive("the scenario has no checks")
    return results


def attempt(check: Check, run: RunRecord) -> Result:
    try:
        result = check.judge(run)
        if not isinstance(result, Result):
            raise TypeError(f"judge() returned {result!r}, not a Result")
    except (Exception, SystemExit) as error:  # a user's check must not silence the others
        trace = traceback.format_exc(limit=-1).splitlines()[1:]
        return Result.inconclusive(f"the check itself broke: {error!r}", trace)
    return result


def judge(directory: Path, scenario: Scenario) -> Outcome:
    run = RunRecord(directory)
    if not run.events(RigBegan):
        raise UsageError(f"{directory} has nothing to judge: its rig never came up")
    redact = redactor(scenario)
    faults = _faults(run, redact)
    if run.phase("zero"):
        results = [(check.check, attempt(check, run)) for check in scenario.checks]
        failed = any(result.verdict == "fail" for _, result in results)
        results += _own_checks(run, scenario, faults, failed).items()
    else:
        results = [("ready", _never_ready(run))]
    checks = [
        Judged(name, each.verdict, redact(each.detail), [*map(redact, each.evidence)])
        for name, each in results
    ]
    verdict = max((check.verdict for check in checks), key=RANKED.index)
    seconds = round(run.end - run.zero, 3)
    outcome = Outcome(FORMAT, verdict, scenario.seed, scenario.name, seconds, checks, faults)
    (directory / "result.json").write_bytes(
        msgspec.json.format(msgspec.json.encode(outcome)) + b"\n"
    )
    (directory / "junit.xml").write_text(junit(outcome), encoding="utf-8")
    page.write(run, scenario, outcome, redact)
    return outcome
