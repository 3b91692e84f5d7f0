import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.rigs import IDLE, camrig, checks, site, write
from tests.support import CAMRIG, require, wait_until

RUNNING = [{"check": "running", "target": "box/*"}]


@pytest.fixture
def begin(tmp_path):
    """Starts `camrig run`, and returns it at time zero with its processes by title."""
    callers = []

    def begin(zones, **rest):
        command = [CAMRIG, "run", write(tmp_path, zones, **rest), "--out", tmp_path / "run"]
        caller = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        callers.append(caller)
        events = tmp_path / "run/events.jsonl"
        wait_until(lambda: events.exists() and '"zero"' in events.read_text(), 60, "time zero")
        return caller, {" ".join(p.cmdline()).strip(): p for p in caller.children(recursive=True)}

    yield begin
    for caller in callers:
        with suppress(psutil.NoSuchProcess):
            caller.kill()
        caller.wait()


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def namespaces(pid):
    return {os.readlink(f"/proc/{pid}/ns/{kind}") for kind in ("user", "net", "mnt", "pid")}


def held_namespaces():
    held = set()
    for pid in psutil.pids():
        with suppress(OSError):
            held |= namespaces(pid)
    return held


@pytest.mark.parametrize("victim", ["caller", "camrig init", "camrig rig", "camrig farm-1"])
def test_kill_9_leaves_nothing_but_a_record_that_can_be_judged(begin, tmp_path, victim):
    mounts = Path("/proc/self/mountinfo").read_text()
    run = {"daemon": "setsid sleep 1001 & exec sleep 1000"}
    caller, family = begin(site(run, 2), duration="100s", checks=RUNNING)
    everybody = caller.children(recursive=True)
    # The kernel gives a freed namespace's number to the next, so ours are held to the end.
    pid = family["camrig init"].pid
    with open(f"/proc/{pid}/ns/user"), open(f"/proc/{pid}/ns/pid"):
        ours = {name for name in namespaces(pid) if name.startswith(("user", "pid"))}
        family.get(victim, caller).kill()
        said = caller.communicate(timeout=30)[0]
        wait_until(lambda: all(map(gone, everybody)), what="the rig's processes to go")
        if victim != "caller":
            assert (caller.returncode, "Traceback" in said) == (4, False), said
        wait_until(lambda: not ours & held_namespaces(), what="the namespaces to empty")
    assert Path("/proc/self/mountinfo").read_text() == mounts
    assert camrig("check", tmp_path / "run").returncode == 3
    assert checks(tmp_path / "run")["running"]["verdict"] == "pass"


@pytest.mark.parametrize(("command", "status"), [(IDLE, 3), ("exit 1", 1)])
def test_ctrl_c_gives_a_verdict_on_what_ran(begin, tmp_path, command, status):
    pause = {"command": "sleep 0.5", "ready": {"exit": 0}}
    caller, _ = begin(site({"job": command, "pause": pause}), duration="100s", checks=RUNNING)
    caller.send_signal(signal.SIGINT)
    said = caller.communicate(timeout=30)[0]
    assert caller.returncode == status, said
    assert "cut short" in checks(tmp_path / "run")["complete"]["detail"]


def test_a_process_that_never_gets_ready_fails_the_run_with_its_log(tmp_path):
    path = write(tmp_path, site({"db": {"command": "echo no disk; exit 1", "ready": {"port": 1}}}))
    done = camrig("run", path, cwd=tmp_path)
    assert (done.returncode, "no disk" in done.stdout) == (1, True)


def test_a_fault_that_finds_nothing_keeps_the_run_from_passing(tmp_path):
    faults = [{"fault": "kill", "target": "box/job/ghost"}]
    path = write(tmp_path, site({"job": IDLE}), duration="100ms", faults=faults, checks=RUNNING)
    done = camrig("run", path, cwd=tmp_path)
    assert (done.returncode, "ghost" in done.stdout) == (3, True)


def test_a_timing_failure_while_the_farm_stands_still_is_inconclusive(begin, tmp_path):
    run = {"rec": f"{require('curl')} -so /dev/null http://cam-1/video"}
    watched = [{"check": "cameras-watched", "within": "3s"}]
    caller, family = begin(site(run, 1), duration="4s", checks=watched)
    family["camrig farm-1"].suspend()
    said = caller.communicate(timeout=40)[0]
    assert caller.returncode == 3, said
    assert "emulator fell behind" in checks(tmp_path / "run")["cameras-watched"]["detail"]


# The limit is set in a user namespace of the test's own, and holds only below it.
NO_NAMESPACES = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'


@pytest.mark.parametrize("command", ["run", "doctor"])
@pytest.mark.parametrize(
    ("prefix", "cause", "fix"),
    [
        (["unshare", "-Ur", "sh", "-c", NO_NAMESPACES, "-"], "limit on namespaces", "sysctl -w"),
        (["prlimit", "--nofile=64:64"], "hard limit is 64", "limits.conf"),
    ],
)
def test_a_machine_that_cannot_run_a_rig_gets_cause_and_fix(tmp_path, command, prefix, cause, fix):
    require(prefix[0])
    arguments = [write(tmp_path, site())] if command == "run" else []
    done = camrig(command, *arguments, prefix=prefix, cwd=tmp_path)
    said = done.stdout + done.stderr
    assert (done.returncode, cause in said, fix in said) == (4, True, True), said
