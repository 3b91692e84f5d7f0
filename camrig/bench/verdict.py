"""Judges a run's directory, and writes `result.json` and `junit.xml` into it."""

import re
import traceback
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

import msgspec
from msgspec import Struct

from camrig.bench.checks.base import RANKED, Check, Miss, Result, Verdict, cut_short
from camrig.bench.outages import periods
from camrig.bench.scenario import Scenario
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


def _faults(run: RunRecord) -> list[FaultReport]:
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
            evidence[fault.id][:10] or ["nothing showed that it acted"],
        )
        for fault, end in periods(run)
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


def _own_checks(run: RunRecord, scenario: Scenario, faults: list[FaultReport]) -> dict[str, Result]:
    """What every run must get right. They are listed only when they do not pass."""
    results = {}
    if broke := run.events(RigBroke):
        results["rig"] = Result.inconclusive(broke[0].reason)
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


def _attempt(check: Check, run: RunRecord) -> Result:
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
    faults = _faults(run)
    if run.phase("zero"):
        results = [(check.check, _attempt(check, run)) for check in scenario.checks]
        results += _own_checks(run, scenario, faults).items()
    else:
        results = [("ready", _never_ready(run))]
    checks = [Judged(name, each.verdict, each.detail, each.evidence) for name, each in results]
    verdict = max((check.verdict for check in checks), key=RANKED.index)
    seconds = round(run.end - run.zero, 3)
    outcome = Outcome(FORMAT, verdict, scenario.seed, scenario.name, seconds, checks, faults)
    (directory / "result.json").write_bytes(
        msgspec.json.format(msgspec.json.encode(outcome)) + b"\n"
    )
    (directory / "junit.xml").write_text(_junit(outcome), encoding="utf-8")
    return outcome


def _junit(outcome: Outcome) -> str:
    """Inconclusive is an error, not a skip, which would show as green."""
    verdicts = [check.verdict for check in outcome.checks]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=outcome.name,
        tests=str(len(verdicts)),
        failures=str(verdicts.count("fail")),
        errors=str(verdicts.count("inconclusive")),
        time=str(outcome.seconds),
    )
    tags = {"pass": "system-out", "fail": "failure", "inconclusive": "error"}
    seen: Counter[str] = Counter()
    for check in outcome.checks:
        seen[check.name] += 1  # a CI server takes cases of one name for retries of one test
        name = check.name + (f" ({seen[check.name]})" if seen[check.name] > 1 else "")
        case = ElementTree.SubElement(suite, "testcase", classname=outcome.name, name=name)
        message = (
            {} if check.verdict == "pass" else {"message": check.detail, "type": check.verdict}
        )
        body = ElementTree.SubElement(case, tags[check.verdict], message)
        body.text = "\n".join([check.detail, *check.evidence])
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    # XML cannot hold most control characters at all, and logs are full of them.
    text = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
