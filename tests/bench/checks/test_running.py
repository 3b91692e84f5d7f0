import pytest

from camrig import Running
from camrig.emulator.effects import Signal
from camrig.emulator.events import Phase, ProcessExited, ProcessStarted, RigBroke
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


@pytest.mark.parametrize(("now", "verdict"), [(12, "inconclusive"), (25, "fail")])
def test_a_soak_need_not_end_to_find_that_the_killed_stay_down(tmp_path, now, verdict):
    story = Story(tmp_path).add(0, Phase("zero")).fault(10, 10, Signal("nvr/rec"))
    story.add(10, ProcessExited("nvr/rec", -9, "fault")).watch(now - 1, now)
    assert story.judged_by(Running()).verdict == verdict
