import pytest

from camrig import Command
from camrig.emulator.events import ProcessExited, ProcessNeverReady, ProcessStarted
from tests.bench.records import Story

CHECK = Command(host="nvr", run="./verify", timeout=10)
NAME = CHECK.read_backs()[0].name


def started(directory):
    return Story(directory).add(60, ProcessStarted(NAME, 9)).log(NAME, b"last words\n")


@pytest.mark.parametrize(
    ("status", "cause", "verdict"), [(0, "done", "pass"), (3, "itself", "fail")]
)
def test_the_status_decides_whatever_the_lag(tmp_path, status, cause, verdict):
    story = started(tmp_path).lag(50, 80).add(61, ProcessExited(NAME, status, cause))
    result = story.finish().judged_by(CHECK)
    assert (result.verdict, result.evidence) == (verdict, ["last words"])


@pytest.mark.parametrize(("worst", "verdict"), [(0, "fail"), (0.9, "inconclusive")])
def test_exiting_with_0_after_the_time_out_is_no_pass(tmp_path, worst, verdict):
    story = started(tmp_path).lag(60, 70, worst).add(70, ProcessNeverReady(NAME, "slow", True))
    story.finish().add(81, ProcessExited(NAME, 0, "done"))
    assert story.judged_by(CHECK).verdict == verdict


def test_never_started(tmp_path):
    assert Story(tmp_path).finish().judged_by(CHECK).verdict == "inconclusive"
