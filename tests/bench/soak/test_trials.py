from itertools import count
from types import SimpleNamespace

import pytest

from camrig.bench import lag, whole_run
from camrig.bench.outcome import Judged, Outcome
from camrig.bench.soak import trials
from camrig.bench.soak.trials import Trials
from camrig.errors import RigError, UsageError
from tests.rigs import scenario, site


def outcome(name, verdict):
    return Outcome(1, verdict, 0, "rig", 30, [Judged(name, verdict, "", [])], [])


def test_a_trial_that_decides_nothing_is_made_again(tmp_path, monkeypatch):
    """Every other rig breaks, in one of two ways."""
    turns = count()

    def run(tried, directory, *_):
        if (turn := next(turns) % 4) == 0:
            raise RigError("no namespace")
        guilty = any(fault.target == ["cam-3"] for fault in tried.faults)
        result = outcome("log", "fail" if guilty else "pass")
        return whole_run.Finished(
            outcome("ready", "fail") if turn == 2 else result, directory, None
        )

    monkeypatch.setattr(whole_run, "run", run)
    faults = [{"at": n, "for": 0.5, "fault": "stall", "target": f"cam-{n}"} for n in range(1, 9)]
    failed = scenario(site(count=8), faults=faults)
    shrunk = Trials(failed, outcome("log", "fail"), tmp_path, 1, print).shrink(600, 2)
    assert [fault.target for fault in shrunk.scenario.faults] == [["cam-3"]]
    assert (shrunk.failures, shrunk.runs) == (2, 2)


@pytest.fixture
def clock(monkeypatch):
    """Trials take 30 s beyond their duration. The first check fails if cam-2 was stalled, and the
    second, of the same kind, if nothing was."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)

    def run(tried, directory, *_):
        clock.now += tried.duration + 30
        guilty = any(fault.target == ["cam-2"] for fault in tried.faults)
        result = outcome("log", "fail" if guilty else "pass")
        result.checks += outcome("log", "pass" if tried.faults else "fail").checks
        return whole_run.Finished(result, directory, None)

    monkeypatch.setattr(whole_run, "run", run)
    monkeypatch.setattr(trials, "time", clock)
    return clock


def four_hours(directory, cause, evidence):
    faults = [
        {"at": at, "for": 40, "fault": "stall", "target": "cam-2" if at == cause else "cam-1"}
        for at in range(0, 14400, 60)
    ]
    failed = Outcome(1, "fail", 0, "rig", 14400, [Judged("log", "fail", "", evidence)], [])
    return Trials(
        scenario(site(count=2), faults=faults, duration=14400), failed, directory, 1, print
    )


@pytest.mark.parametrize(("cause", "evidence"), [(6000, ["it died at 6200.0 s"]), (14280, [])])
def test_hours_of_soak_shrink_within_the_budget(tmp_path, clock, cause, evidence):
    shrunk = four_hours(tmp_path, cause, evidence).shrink(4800, 4)
    assert [fault.target for fault in shrunk.scenario.faults] == [["cam-2"]]
    assert (shrunk.failures, shrunk.runs) == (4, 4)
    assert clock.now <= 4800


def test_a_cause_that_is_out_of_reach_does_not_overrun_the_budget(tmp_path, clock):
    assert four_hours(tmp_path, 0, []).shrink(4800, 4) is None
    assert 0 < clock.now <= 4800


def test_a_budget_that_holds_no_trial_is_refused(tmp_path, clock):
    with pytest.raises(UsageError, match="raise --budget"):
        four_hours(tmp_path, 0, []).shrink(10, 4)


def shrunk_by(judge, directory, monkeypatch, times=range(0, 60, 2), duration=62, said=()):
    """Each camera is stalled at one of those times. `judge` gives a trial's verdict and detail."""

    def run(tried, directory, *_):
        verdict, _, detail = judge(tried).partition(": ")
        checks = [Judged("log", verdict, detail, [])]
        return whole_run.Finished(Outcome(1, verdict, 0, "rig", 30, checks, []), directory, None)

    monkeypatch.setattr(whole_run, "run", run)
    faults = [
        {"at": at, "for": 0.5, "fault": "stall", "target": f"cam-{n}"}
        for n, at in enumerate(times, 1)
    ]
    failed = scenario(site(count=len(faults)), faults=faults, duration=duration)
    verdict = Outcome(1, "fail", 0, "rig", duration, [Judged("log", "fail", "", said)], [])
    return Trials(failed, verdict, directory, 1, print).shrink(600, 4)


def struck(tried):
    return {fault.target[0]: fault.at for fault in tried.faults}


@pytest.mark.parametrize("cause", [set(), {"cam-2"}])
def test_faults_that_only_fill_the_time_are_dropped(tmp_path, monkeypatch, cause):
    def leaks(tried):
        return "fail" if cause <= struck(tried).keys() and tried.duration > 40 else "pass"

    shrunk = shrunk_by(leaks, tmp_path, monkeypatch)
    assert (struck(shrunk.scenario).keys(), shrunk.failures) == (cause, 4)


def test_a_failure_late_in_a_soak_may_need_its_calm(tmp_path, monkeypatch):
    def late(tried):
        at = struck(tried)
        return "fail" if at.get("cam-51", -99) - at.get("cam-50", 99) > 30 else "pass"

    shrunk = shrunk_by(late, tmp_path, monkeypatch, range(0, 6000, 60), 6000, ["at 3005.0 s"])
    assert list(struck(shrunk.scenario)) == ["cam-50", "cam-51"]
    assert shrunk.scenario.duration < 200


def test_a_schedule_that_failed_by_a_fluke_is_not_the_result(tmp_path, monkeypatch):
    flukes = [["cam-30"]]

    def judge(tried):
        if list(struck(tried)) in flukes:
            flukes.clear()
            return "fail"
        return "fail" if {"cam-29", "cam-30"} <= struck(tried).keys() else "pass"

    shrunk = shrunk_by(judge, tmp_path, monkeypatch)
    assert not flukes
    assert (list(struck(shrunk.scenario)), shrunk.failures) == (["cam-29", "cam-30"], 4)


def test_a_trial_that_lag_excused_is_made_again(tmp_path, monkeypatch):
    turns = count()

    def judge(tried):
        if next(turns) % 2 == 0:
            return f"inconclusive: it was late, but {lag.OVERLOADED}"
        return "fail" if "cam-7" in struck(tried) else "pass"

    shrunk = shrunk_by(judge, tmp_path, monkeypatch)
    assert (list(struck(shrunk.scenario)), shrunk.failures) == (["cam-7"], 4)
