import pytest

from camrig import RunRecord, UsageError, load
from camrig.emulator.events import FaultBegan, FaultEnded, ProcessStarted
from tests.rigs import IDLE, camrig, site, write


def ramped(directory, duration):
    zones = site({"idle": IDLE}, count=5)
    zones["site"]["cameras"]["cam"]["ramp"] = {"step": 2, "every": "1s"}
    return write(directory, zones, duration=duration, checks=[{"check": "running"}])


def test_later_cameras_are_off_from_before_the_processes_start(tmp_path):
    assert camrig("run", ramped(tmp_path, "3s"), "--out", tmp_path / "run").returncode == 0
    run = RunRecord(tmp_path / "run")
    holds, ends = run.events(FaultBegan), run.events(FaultEnded)
    assert [[each.camera for each in hold.effects] for hold in holds] == [
        ["cam-3", "cam-4"],
        ["cam-5"],
    ]
    assert holds[-1].at < run.events(ProcessStarted)[0].at
    assert [end.at - run.zero >= due for end, due in zip(ends, (1, 2), strict=True)] == [True, True]


def test_a_ramp_must_fit_the_run(tmp_path):
    with pytest.raises(UsageError, match="outlasts the run"):
        load(ramped(tmp_path, "2s"))
