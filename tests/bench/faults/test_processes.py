import signal

import pytest

from camrig import CorruptPipe, Kill, Pause, UsageError
from camrig.emulator.events import ProcessExited, ProcessStarted
from tests.rigs import IDLE, camrig, scenario, site, write
from tests.support import wait_until

SERVER = "python3 -m http.server 80"
RUN = {
    "web": {"command": SERVER, "restart": "always", "ready": {"port": 80}},
    "family": "(tail -f /dev/null; echo tail ended $?) & sleep 1000",
    "pipeline": f"{IDLE} | cat > piped",
    "plain": IDLE,
    "listener": {
        "command": "trap 'echo hung up' HUP; echo up; while :; do sleep 0.1; done",
        "ready": {"log": "up"},
    },
}
pytestmark = pytest.mark.camrig(scenario(site(RUN)), scope="module")


def of(rig, kind, process):
    return [event for event in rig.record().events(kind) if event.process == f"box/{process}"]


def ask(rig):
    try:
        sock = rig.host("box").connect("box", 80)
    except ConnectionRefusedError:
        return None
    sock.sendall(b"GET / HTTP/1.0\r\n\r\n")
    return sock


def served(rig):
    if sock := ask(rig):
        with sock:
            return b" 200 " in sock.recv(4096)
    return False


@pytest.mark.parametrize("name", ["KILL", "TERM", "SEGV"])
def test_a_killed_process_dies_of_the_signal_and_is_restarted(rig, name):
    wait_until(lambda: served(rig))
    deaths = len(of(rig, ProcessExited, "web"))
    rig.inject(Kill("box/web", signal=name))
    (death,) = wait_until(lambda: of(rig, ProcessExited, "web")[deaths:])
    assert (death.status, death.cause) == (-signal.Signals[f"SIG{name}"], "fault")
    wait_until(lambda: served(rig))


def test_a_kill_with_a_duration_holds_the_restart_back(rig):
    wait_until(lambda: served(rig))
    rig.inject(Kill("box/web", for_="1500ms"))
    assert not served(rig)
    wait_until(lambda: served(rig))
    assert of(rig, ProcessStarted, "web")[-1].at - of(rig, ProcessExited, "web")[-1].at > 1


def test_a_title_picks_descendants(rig):
    (evidence,) = rig.inject(Kill("box/family/tail")).evidence
    assert "tail -f /dev/null" in evidence
    wait_until(lambda: "tail ended 137" in rig.log("box/family"))
    assert not of(rig, ProcessExited, "family")


def test_a_signal_may_be_caught(rig):
    rig.inject(Kill("box/listener", signal="HUP"))
    wait_until(lambda: "hung up" in rig.log("box/listener"))
    assert not of(rig, ProcessExited, "listener")


def test_programs_do_not_inherit_the_signals_that_camrig_ignores(tmp_path):
    program = {"command": f"grep SigIgn /proc/self/status; {IDLE}", "ready": {"log": "SigIgn"}}
    checks = [{"check": "log", "target": "box/it", "has": r"SigIgn:\s+[0-9a-f]{15}[08]"}]
    path = write(tmp_path, site({"it": program}), duration="0.1s", checks=checks)
    ignoring = ["sh", "-c", 'trap "" HUP INT QUIT; exec "$@"', "sh"]
    done = camrig("run", path, "--out", tmp_path / "run", prefix=ignoring)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_paused_server_answers_once_every_pause_has_ended(rig):
    wait_until(lambda: served(rig))
    first, second = rig.inject(Pause("box/web")), rig.inject(Pause("box/web"))
    with ask(rig) as sock:
        for pause in (first, second):
            sock.settimeout(0.3)
            with pytest.raises(TimeoutError):
                sock.recv(1)
            pause.heal()
        sock.settimeout(10)
        assert b" 200 " in sock.recv(4096)


def test_garbage_reaches_the_reader_of_a_pipe(rig):
    piped = rig.host("box").directory / "piped"
    assert piped.read_bytes() == b""
    assert "100 bytes" in rig.inject(CorruptPipe("box/pipeline/cat", size="100B")).evidence[0]
    assert len(wait_until(piped.read_bytes)) == 100


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (Kill("box/plain/ghost"), 'no process titled "ghost", only sleep 1000'),
        (CorruptPipe("box/plain"), "reads no pipe"),
        (CorruptPipe("box/pipeline/cat", fd=7), "reads no pipe"),
    ],
)
def test_a_fault_that_finds_nothing_says_so(rig, fault, why):
    with pytest.raises(UsageError, match=why):
        rig.inject(fault)
    assert not rig.status().faults


def test_a_dead_process_cannot_be_killed_again(rig):
    rig.inject(Kill("box/plain"))
    with pytest.raises(UsageError, match="was not running"):
        rig.inject(Kill("box/plain"))
