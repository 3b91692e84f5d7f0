import msgspec
import pytest

from camrig.bench.suites.polyphony.checks import SameAsCalm, TasksFinished
from camrig.bench.suites.polyphony.reports import (
    Accepted,
    Began,
    Compared,
    DeadLetter,
    Finished,
    Pending,
)
from camrig.emulator.events import Reported
from tests.bench.records import Story
from tests.rigs import camrig, checks
from tests.support import require

ONCE = [Accepted("a"), Began("a"), Finished("a")]
SOUND = [*ONCE, Began("a"), Accepted("b", doomed=True), Began("b"), Began("b")]
SOUND += [DeadLetter("b", ("one", "two"))]
FINISHED = TasksFinished(host="desk", within=10)


def judged(directory, check, reports, faults=(10,)):
    story = Story(directory)
    for start in faults:
        story.fault(start, start + 1)
    for report in reports:
        story.add(
            70 if isinstance(report, Pending) else 30,
            Reported("desk/audit", msgspec.to_builtins(report)),
        )
    return story.finish().judged_by(check)


@pytest.mark.parametrize(
    ("check", "reports", "verdict", "words"),
    [
        (FINISHED, [*SOUND, Pending(0)], "pass", "1 done and 1 dead-lettered; 1 repeats"),
        (FINISHED, [*SOUND, Accepted("c"), Pending(0)], "fail", "1 lost"),
        (FINISHED, [*SOUND, Accepted("c"), Pending(1)], "fail", "1 still pending"),
        (FINISHED, [*SOUND, DeadLetter("a", ("cut off",)), Pending(0)], "fail", "1 sound tasks"),
        (FINISHED, [*SOUND, Finished("b"), Pending(0)], "fail", "cannot be done"),
        (FINISHED, [*ONCE, Pending(0)], "inconclusive", "no fault struck"),
        (FINISHED, SOUND, "inconclusive", "desk/audit"),
        (SameAsCalm(), [Pending(0), Compared(9, 0, [])], "pass", "all 9"),
        (SameAsCalm(), [Pending(0), Compared(9, 1, ["x.dzi"])], "fail", "1 files differ"),
        (SameAsCalm(), [Pending(0), Compared(0, 0, [])], "inconclusive", "nothing"),
    ],
)
def test_the_checks(tmp_path, check, reports, verdict, words):
    result = judged(tmp_path, check, reports)
    assert result.verdict == verdict
    assert words in result.detail


@pytest.mark.parametrize(
    ("faults", "verdict", "words"),
    [
        ([], "inconclusive", "no fault began"),
        ([40], "inconclusive", "no fault began"),
        ([10, 40], "pass", "after the last task began: some fault"),
    ],
)
def test_repeats_alone_do_not_show_that_faults_were_borne(tmp_path, faults, verdict, words):
    result = judged(tmp_path, FINISHED, [*SOUND, Pending(0)], faults)
    assert result.verdict == verdict
    assert words in result.detail


@pytest.mark.timeout(600)
def test_the_bundled_scenario_passes(tmp_path):
    require("nats-server")
    done = camrig("run", "polyphony", "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    detail = checks(tmp_path / "run")["tasks-finished"]["detail"]
    assert detail.startswith("of 36 tasks, 34 done and 2 dead-lettered")
