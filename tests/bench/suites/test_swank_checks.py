import zlib

import msgspec
import pytest

from camrig.bench.suites.swank.checks import (
    AlertsKept,
    IntrudersServed,
    QuietCamerasUnreported,
    ServiceRestored,
)
from camrig.bench.suites.swank.reports import Alerted, Polled, Served
from camrig.emulator import events as e
from camrig.emulator.effects import Isolate, ShowIntruder
from camrig.emulator.record import RunRecord
from camrig.system.swank.alerts import Alert, Alerts

EPOCH = 1_800_000_000


def report(at, what):
    return e.Reported("desk/spotter", msgspec.to_builtins(what), at=at)


def served(at, camera="cam-1", taken=15, opens=True, gap=2):
    return report(at, Served(camera, EPOCH + taken - gap, EPOCH + taken, opens))


def cut(start, end):
    began = e.FaultBegan(2, "unplug", "unplug", [Isolate("cam-1")], at=start)
    return [began, e.FaultEnded(2, at=end)]


POLLED, CUT = report(5, Polled()), cut(12, 14)


@pytest.fixture
def record(tmp_path):
    """An intruder is asked for at 9 s, known to be on cam-1 at 10 s, and gone at 30 s."""

    def record(events):
        kinds = {"server": "host", "cam-1": "camera", "cam-2": "camera"}
        nodes = [e.NodeEntry(name, kind, "site", name) for name, kind in kinds.items()]
        lines = [
            e.RigBegan(e.FORMAT, EPOCH + 1, nodes, {}, at=1),
            e.Phase("zero", at=2),
            e.FaultBegan(1, "intruder", "intruder", [ShowIntruder("cam-1")], at=9),
            e.FaultProved(1, [0], "shown", at=10),
            e.FaultEnded(1, at=30),
            *events,
            e.Phase("end", at=100),
        ]
        (tmp_path / "events.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))
        return RunRecord(tmp_path)

    return record


@pytest.mark.parametrize(
    ("events", "verdict", "words"),
    [
        ([served(20)], "pass", "slowest 10.0 s"),
        ([served(9.8, taken=9.5)], "pass", "slowest 0.0 s"),
        ([], "fail", "never served"),
        ([served(45)], "fail", "served after 35.0 s"),
        ([served(20, "cam-2")], "fail", "never served"),
        ([served(20, taken=5)], "fail", "never served"),
        ([served(20, opens=False)], "fail", "never served"),
        (cut(12, 16), "inconclusive", "no intruder crossed a reachable camera"),
        (cut(22, 23), "inconclusive", "no intruder crossed a reachable camera"),
        (cut(12, 14), "fail", "at 17.0 s was never served"),
        (cut(23, 40), "fail", "at 8.0 s was never served"),
        ([e.Lag(10, "farm", 1, 20, at=30)], "inconclusive", "fell behind"),
    ],
)
def test_intruders_served(record, events, verdict, words):
    result = IntrudersServed(by="server").judge(record(events))
    assert (result.verdict, words in str(result)) == (verdict, True), result


def visit(asked, shown, end):
    began = e.FaultBegan(3, "intruder", "intruder", [ShowIntruder("cam-2")], at=asked)
    return [began, e.FaultProved(3, [0], "shown", at=shown), e.FaultEnded(3, at=end)]


@pytest.mark.parametrize(
    ("events", "verdict", "words"),
    [
        (visit(40, 40.1, 41), "pass", "1 more were too brief"),
        ([*visit(40, 40.1, 41), served(43, "cam-2", taken=42)], "pass", "2 of 2"),
        ([*visit(40, 40.1, 41), served(80, "cam-2", taken=42)], "fail", "served after"),
        (visit(40, 40.1, 50), "fail", "never served"),
        (visit(40, 55, 60), "fail", "never served"),
    ],
)
def test_only_a_brief_visit_may_go_unseen(record, events, verdict, words):
    result = IntrudersServed(by="server").judge(record([served(20), *events]))
    assert (result.verdict, words in str(result)) == (verdict, True), result


@pytest.mark.parametrize(
    ("events", "verdict", "words"),
    [
        ([POLLED, served(20)], "pass", "none of 1"),
        ([POLLED, served(20, "cam-2")], "fail", "cam-2 was served"),
        ([POLLED, served(11, taken=9.5)], "pass", "none of 1"),
        ([POLLED, served(11, taken=7.5)], "fail", "cam-1 was served"),
        ([POLLED, served(90, taken=80, gap=52)], "pass", "none of 1"),
        ([POLLED, served(90, taken=80)], "fail", "cam-1 was served"),
        ([POLLED, served(20, opens=False)], "fail", "does not open"),
        ([], "inconclusive", "no spotter"),
    ],
)
def test_quiet_cameras_unreported(record, events, verdict, words):
    result = QuietCamerasUnreported().judge(record(events))
    assert (result.verdict, words in str(result)) == (verdict, True), result


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        ([*CUT, served(18)], "pass"),
        ([*CUT, served(20)], "fail"),
        ([*CUT, served(16, taken=11)], "fail"),
        ([*CUT, served(18, opens=False)], "fail"),
        ([served(18)], "inconclusive"),
    ],
)
def test_service_restored(record, events, verdict):
    assert ServiceRestored().judge(record(events)).verdict == verdict


@pytest.mark.parametrize(
    ("acknowledged", "verdict"),
    [
        ({"a": b"jpeg"}, "pass"),
        ({"a": b"other"}, "fail"),
        ({"b": b""}, "fail"),
        ({}, "inconclusive"),
    ],
)
def test_alerts_kept(record, tmp_path, acknowledged, verdict):
    (data := tmp_path / "hosts/server/data").mkdir(parents=True)
    alert = Alert(id="a", camera="cam-1", start=1, end=2, decided=3, threat=0.5)
    Alerts(data).store(alert, b"jpeg", to_send=False)
    events = [report(20, Alerted(id, zlib.crc32(seen))) for id, seen in acknowledged.items()]
    assert AlertsKept(host="server").judge(record(events)).verdict == verdict
