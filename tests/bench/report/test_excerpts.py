import pytest

from camrig import Log
from camrig.bench.outcome import Judged
from camrig.bench.report.excerpts import excerpts
from camrig.emulator import events as e
from camrig.emulator.record import Recorder, RunRecord, log_path, tail
from tests.bench.records import Story


def failure(evidence):
    return Judged("some", "fail", "", [evidence])


@pytest.mark.parametrize("shift", [0, 3, 5])
def test_no_cut_leaves_a_part_of_a_password(tmp_path, shift):
    story = Story(tmp_path).log("nvr/rec", b" " * shift + b"hunter2 " * 2000 + b" " * shift)
    run = story.add(1, e.Usage("nvr/rec", 0, 1, 1, 1, 0, logged=8003)).finish().record()
    (excerpt,) = excerpts(run, failure("nvr/rec died at 2.0 s"))
    (quoted,) = Log(target="nvr/rec", lacks="2").judge(run).evidence
    for text in (*excerpt.lines, *tail(run.log("nvr/rec"), 1), quoted.partition(" ")[2]):
        assert set(text.split()) == {"hunter2"}


def test_the_logs_are_first_those_of_the_zone_that_failed(tmp_path):
    nodes = [e.NodeEntry(f"nvr-{n}", "host", f"zone-{n}", f"10.{n}.0.2") for n in range(20)]
    nodes.append(e.NodeEntry("gate-1", "camera", "zone-19", "10.19.0.3"))
    processes, record = {f"nvr-{n}/rec": None for n in range(20)}, Recorder(tmp_path)
    record(e.RigBegan(e.FORMAT, 0, nodes, processes))
    for process in processes:
        record(e.ProcessStarted(process, 2))
        log_path(tmp_path, process).parent.mkdir(parents=True)
        log_path(tmp_path, process).write_text("up\n")
    assert excerpts(RunRecord(tmp_path), failure("gate-1 is lost"))[0].process == "nvr-19/rec"
