from itertools import count

from camrig.bench import whole_run
from camrig.bench.outcome import Judged, Outcome
from camrig.bench.soak.trials import Trials
from camrig.errors import RigError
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
