import pytest

from camrig import Running
from camrig.emulator.events import ProcessExited, ProcessStarted, RigBroke
from tests.bench.records import Story


@pytest.mark.parametrize(
    ("cause", "restarts", "end", "verdict"),
    [
        ("fault", True, 80, "pass"),
        ("fault", False, 80, "fail"),
        ("fault", False, 61, "inconclusive"),
        ("itself", True, 80, "fail"),
        ("itself", False, 61, "fail"),
        ("done", False, 80, "inconclusive"),
    ],
)
def test_a_death_whatever_the_lag(tmp_path, cause, restarts, end, verdict):
    story = Story(tmp_path).lag(0, 60).add(10, ProcessExited("nvr/rec", -9, cause))
    if restarts:
        story.add(11, ProcessStarted("nvr/rec", 3))
    assert story.finish(end=end).judged_by(Running(target="nvr/rec")).verdict == verdict


def test_the_final_stop_is_no_death(tmp_path):
    story = Story(tmp_path).finish().add(81, ProcessExited("nvr/rec", -15, "stop"))
    assert story.judged_by(Running()).verdict == "pass"


def test_a_death_after_the_rig_broke_is_not_a_failure(tmp_path):
    story = Story(tmp_path).add(9, RigBroke("gone")).add(10, ProcessExited("nvr/rec", 1, "itself"))
    assert story.finish().outcome(Running()).verdict == "inconclusive"
