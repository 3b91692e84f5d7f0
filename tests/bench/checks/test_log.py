import pytest

from camrig import Log
from camrig.emulator.events import Phase
from tests.bench.records import Story


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path).log("nvr/rec", b"up\r\n\xff\x00 ERROR lost").lag(0, 80).finish()


@pytest.mark.parametrize(
    ("options", "whole", "interrupted"),
    [
        ({"has": "^up$"}, "pass", "pass"),
        ({"has": "down"}, "fail", "inconclusive"),
        ({"lacks": "panic"}, "pass", "pass"),
        ({"lacks": "ERROR"}, "fail", "fail"),
        ({"has": "up", "lacks": "lost$"}, "fail", "fail"),
        ({"has": "up", "target": "nvr/*"}, "fail", "inconclusive"),
    ],
)
def test_patterns(story, options, whole, interrupted):
    check = Log(**{"target": "nvr/rec"} | options)
    assert story.judged_by(check).verdict == whole
    assert story.add(5, Phase("interrupted")).judged_by(check).verdict == interrupted


@pytest.mark.parametrize(("lacks", "verdict"), [("panic", "inconclusive"), ("ERROR", "fail")])
def test_a_missing_log_neither_passes_nor_hides_a_failure(story, lacks, verdict):
    story.record().log("nvr/db").unlink()
    assert story.judged_by(Log(target="nvr", lacks=lacks)).verdict == verdict
