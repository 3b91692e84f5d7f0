import json
import sys
from xml.etree import ElementTree

import pytest

from camrig import Check, Log, Result, Running, Stall
from camrig.emulator.effects import HoldFrames
from camrig.emulator.events import Phase, ProcessNeverReady
from tests.bench.records import Story

BOTH = HoldFrames("gate-1"), HoldFrames("gate-2")


def unpassed(outcome):
    return outcome.exit_status, [each.name for each in outcome.checks if each.verdict != "pass"]


def test_no_checks(tmp_path):
    assert unpassed(Story(tmp_path).finish().outcome()) == (3, ["checks"])


@pytest.mark.parametrize(("effects", "proved"), [(BOTH, []), (BOTH, [0]), ((), [])])
def test_a_fault_must_prove_every_effect(tmp_path, effects, proved):
    story = Story(tmp_path).fault(1, 2, *effects, proved=proved).finish()
    assert unpassed(story.outcome(Running())) == (3, ["faults"])


def test_a_fault_that_never_began(tmp_path):
    outcome = Story(tmp_path).finish().outcome(Running(), faults=[Stall("gate-1")])
    assert unpassed(outcome) == (3, ["complete"])


def test_a_record_that_stops_early(tmp_path):
    assert unpassed(Story(tmp_path).add(0, Phase("zero")).outcome(Running())) == (3, ["complete"])


def test_never_ready_fails_with_its_log(tmp_path):
    story = Story(tmp_path).log("nvr/db", b"no disk\n")
    outcome = story.add(0, ProcessNeverReady("nvr/db", "it exited", False)).outcome(Running())
    assert (unpassed(outcome), outcome.checks[0].evidence) == ((1, ["ready"]), ["no disk"])


@pytest.mark.parametrize(
    "body",
    [
        lambda: 1 / 0,
        lambda: True,
        lambda: sys.exit(0),
        lambda: Result("ok", "fine"),
        lambda: Result.inconclusive("file \udcff", "one line"),
    ],
)
def test_an_unruly_check_is_inconclusive(tmp_path, body):
    class Unruly(Check):
        def judge(self, run):
            return body()

    outcome = Story(tmp_path).finish().outcome(Unruly(check="unruly"), Running())
    assert unpassed(outcome) == (3, ["unruly"])


def test_result_and_junit(tmp_path):
    story = Story(tmp_path).log("nvr/rec", b"\x1b[31mERROR\x00 <a> & ]]>\xff\n")
    story.fault(1, 2, *BOTH, proved=[]).finish()
    story.outcome(Log(target="nvr", lacks="ERROR"), Log(target="nvr", lacks="panic"), seed=7)
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["format"], result["verdict"], result["seed"]) == (1, "fail", 7)
    assert [each["verdict"] for each in result["checks"]] == ["fail", "pass", "inconclusive"]
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case.get("name") for case in suite] == ["log", "log (2)", "faults"]
    assert "<a> & ]]>" in suite.find("testcase/failure").text
