import pytest

from camrig import CamerasWatched
from camrig.emulator.effects import Drop, HoldFrames, Isolate, ShowIntruder, Suspend
from camrig.emulator.events import Phase, RigBroke
from tests.bench.records import Story

CHECK = CamerasWatched(within=10)


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path)


@pytest.mark.parametrize(
    ("first", "last", "verdict"),
    [(0, 80, "pass"), (10, 80, "pass"), (10.5, 80, "fail"), (0, 59.5, "fail"), (0, 0, "fail")],
)
def test_from_the_start_to_the_end(story, first, last, verdict):
    assert story.watch(first, last).finish().judged_by(CHECK).verdict == verdict


def test_names_the_camera_that_nobody_takes(story):
    result = story.watch(0, 80, cameras=0b01).finish().judged_by(CHECK)
    assert (result.verdict, result.detail) == ("fail", "1 of 2")
    assert result.evidence[0].startswith("gate-2 was not watched within 10 s of the start")


@pytest.mark.parametrize(("by", "verdict"), [("nvr", "fail"), ("desk", "pass")])
def test_by(story, by, verdict):
    story.watch(0, 80, client="10.1.0.3").finish()
    assert story.judged_by(CamerasWatched(by=by)).verdict == verdict


@pytest.mark.parametrize(("back", "verdict"), [(35, "pass"), (45, "fail")])
@pytest.mark.parametrize(
    "effect", [HoldFrames("gate-1"), Isolate("nvr"), Drop(("gate-1",), ("nvr",))]
)
def test_recovery_is_timed_from_the_end_of_a_fault(story, effect, back, verdict):
    story.watch(0, 5).fault(5, 30, effect).watch(back, 80).finish()
    assert story.judged_by(CHECK).verdict == verdict


@pytest.mark.parametrize(
    ("effect", "verdict"),
    [
        (Isolate("nvr"), "pass"),
        (Suspend("nvr/rec"), "pass"),  # stopped before it had opened a socket
        (Suspend("nvr/rec", "detector"), "fail"),
        (Isolate("desk"), "fail"),
        (ShowIntruder("gate-1"), "fail"),
    ],
)
def test_only_a_fault_in_the_way_excuses(story, effect, verdict):
    assert story.fault(0, 30, effect).watch(31, 80).finish().judged_by(CHECK).verdict == verdict


def test_a_long_fault_takes_over_from_the_short_ones_within_it(story):
    story.watch(0, 5).fault(5, 50, Isolate("nvr"))
    story.fault(10, 12, HoldFrames("gate-1")).fault(20, 22, HoldFrames("gate-1"))
    assert story.watch(51, 80).finish().judged_by(CHECK).verdict == "pass"


def test_waits_for_recovery_but_not_for_ever(story):
    story.add(0, Phase("zero")).watch(0, 60).add(60, Phase("healed")).watch(60, 65, cameras=0)
    assert CHECK.recovering(story.record())
    assert story.judged_by(CHECK).verdict == "inconclusive"
    story.watch(65, 70.5, cameras=0)
    assert not CHECK.recovering(story.record())
    assert story.judged_by(CHECK).verdict == "fail"


@pytest.mark.parametrize(
    ("lag", "verdict"),
    [
        ({"start": 0, "end": 10}, "inconclusive"),
        ({"start": 0, "end": 10, "worst": 0, "source": "wire", "dropped": 5}, "inconclusive"),
        ({"start": 0, "end": 10, "worst": 0.05}, "fail"),
        ({"start": 0, "end": 10, "worst": 0, "dropped": 1}, "fail"),
        ({"start": 30, "end": 50}, "fail"),
    ],
)
def test_lag_excuses_only_its_own_period(story, lag, verdict):
    assert story.lag(**lag).watch(20, 80).finish().judged_by(CHECK).verdict == verdict


def test_an_excused_miss_does_not_hide_a_later_one(story):
    result = story.lag(0, 10).watch(20, 40).finish().judged_by(CHECK)
    assert result.verdict == "fail"
    assert "the end of the run" in result.evidence[0]


def test_a_broken_rig_accuses_nobody(story):
    story.watch(0, 20).add(20, RigBroke("the farm died")).finish()
    assert story.judged_by(CHECK).verdict == "inconclusive"
