import socket
import time

import pytest

from camrig import NeverReady, Rig
from camrig.emulator.events import ProcessExited, ProcessStarted, Reported, Traffic, Usage
from tests.rigs import IDLE, scenario, site
from tests.support import wait_until


@pytest.fixture
def rig_of(tmp_path):
    return lambda run, count=0: Rig(scenario(site(run, count)), out=tmp_path / "run")


@pytest.mark.parametrize(
    ("then", "ready"),
    [
        ("python3 -m http.server 80", {"port": 80}),
        ("python3 -m http.server -b 127.0.0.1 80", {"port": 80}),
        (f"echo now serving; {IDLE}", {"log": "^now s.rving$"}),
        (IDLE, {"command": "test -e prepared"}),
        ("exit 3", {"exit": 3}),
    ],
)
def test_a_process_starts_after_those_it_names_are_ready(rig_of, then, ready):
    run = {
        "second": {"command": "test -e prepared", "after": "first", "ready": {"exit": 0}},
        "first": {"command": f"sleep 0.2; touch prepared; {then}", "ready": ready},
    }
    with rig_of(run) as rig:
        starts = rig.record().events(ProcessStarted)
    assert [each.process for each in starts] == ["box/first", "box/second"]


@pytest.mark.parametrize(
    ("then", "timeout", "why"), [("exit 7", 30, "status 7"), (IDLE, 1, "not ready within 1 s")]
)
def test_a_process_that_never_gets_ready_is_reported_with_its_log(rig_of, then, timeout, why):
    process = {"command": f"echo no disk; {then}", "ready": {"port": 80, "timeout": timeout}}
    rig = rig_of({"db": process})
    with pytest.raises(NeverReady, match=f"(?s)box/db.*{why}.*no disk"):
        rig.__enter__()
    assert not rig.client.alive()


def test_only_a_process_that_asks_for_it_is_restarted(rig_of):
    run = {"once": "echo out; echo err >&2", "again": {"command": "echo x", "restart": "always"}}
    with rig_of(run) as rig:
        wait_until(lambda: rig.log("box/again").count("x") >= 3)
        assert rig.log("box/once") == "out\nerr\n"
        assert rig.status().processes[0].state == "exited (0)"


def test_processes_stop_in_reverse_and_the_stubborn_are_killed(rig_of):
    def process(trap, **rest):
        command = f"trap '{trap}' TERM; echo up; while :; do sleep 0.05; done"
        return {"command": command, "ready": {"log": "up"}, **rest}

    run = {
        "db": process("exit 0"),
        "app": process("sleep 0.2; exit 0", after="db"),
        "mule": process("", after="app", stop_timeout=0.5),
    }
    with rig_of(run) as rig:
        began = time.monotonic()
    exits = rig.record().events(ProcessExited)
    assert [(e.process, e.status) for e in exits] == [
        ("box/mule", -9),
        ("box/app", 0),
        ("box/db", 0),
    ]
    assert exits[0].at - began >= 0.5


def test_each_starts_a_process_for_a_camera(rig_of):
    command = "echo $CAMRIG_CAMERA $CAMRIG_HTTP_URL $PWD; wc -l < $CAMRIG_CAMERAS"
    with rig_of({"rec": {"command": command, "each": "cam-*", "ready": {"exit": 0}}}, 2) as rig:
        expected = ["cam-2", rig.camera("cam-2").http_url, str(rig.host("box").directory), "3"]
        assert rig.log("box/rec-cam-2").split() == expected


def test_reports_reach_the_record_even_without_a_last_newline(rig_of):
    command = """printf '{"n": 1}\\nnot json\\n{"n": 2}' > $CAMRIG_EVENTS"""
    with rig_of({"load": {"command": command, "restart": "always"}}) as rig:
        wait_until(lambda: len(rig.record().events(Reported)) >= 5)
    data = [event.data for event in rig.record().events(Reported)]
    assert data[:6] == [{"n": 1}, "not json", {"n": 2}] * 2


def test_usage_counts_descendants(rig_of):
    hog = "python3 -c 'import time; a = b\"x\" * 50_000_000; time.sleep(1000)' & wait"
    with rig_of({"hog": hog}) as rig:
        samples = lambda: rig.record().events(Usage)  # noqa: E731
        big = wait_until(
            lambda: [e for e in samples() if e.process == "box/hog" and e.memory > 5e7]
        )
    assert big[0].threads == 2
    assert big[0].descriptors >= 6


def test_the_rig_is_not_charged_for_a_program_that_has_ended(rig_of):
    burn = "python3 -c 'import time\nwhile time.process_time() < 2: pass'; echo burnt"
    with rig_of({"hog": burn}) as rig:
        wait_until(lambda: "burnt" in rig.log("box/hog"), 60)

        def samples():
            return [e.cpu for e in rig.record().events(Usage) if e.process == "(rig)/init"]

        count = len(samples())
        wait_until(lambda: len(samples()) > count + 1)
        assert samples()[-1] - samples()[0] < 1


def test_samples_hold_the_size_of_the_log_and_the_traffic_of_the_card(rig_of):
    with rig_of({"talker": "printf 12345; sleep 1000"}) as rig:
        with rig.host("box").socket(socket.SOCK_DGRAM) as sock:
            sock.sendto(bytes(1000), (rig.plan.zones[0].gateway, 9))  # refused by a shorter ICMP
        wait_until(lambda: any(e.logged == 5 for e in rig.record().events(Usage)))
        seen = wait_until(lambda: [e for e in rig.record().events(Traffic) if e.received])
    assert seen[0].node == "box"
    assert seen[0].received < 1042 <= seen[0].sent < 2000
