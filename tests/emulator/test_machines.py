"""What a program sees, and may do, in its host."""

import os
import resource
import tempfile
from pathlib import Path

import pytest

from camrig import Rig
from tests.rigs import camrig, checks, scenario, site, write
from tests.support import require
from tests.unprivileged import USER, unprivileged

NET_ADMIN, SYS_ADMIN = 1 << 12, 1 << 21
MOUNTS = {
    "/camrig-test": "top",
    "/camrig-test/nested": "nested",
    "/camrig-test-too": "second",
    "/var/lib/camrig-test/deep": "deep",
    "/dev/camrig-test": "device",
    "/run/camrig-test": "private",
    "/usr/share/misc": "existing",
}
POWERS = {"command": "grep CapEff /proc/self/status", "ready": {"exit": 0}}
TWO = pytest.mark.camrig(
    scenario({"site": {"hosts": {"a": {"mounts": MOUNTS, "run": {"powers": POWERS}}, "b": {}}}}),
    scope="module",
)


@TWO
def test_mounts_are_backed_by_the_hosts_directory_and_leave_the_machine_alone(rig):
    host = rig.host("a")
    host.run("; ".join(f"echo {path} > {path}/mark" for path in MOUNTS), check=True)
    for path, backing in MOUNTS.items():
        assert (host.directory / backing / "mark").read_text() == f"{path}\n"
        assert not Path(path, "mark").exists()
        assert backing == "existing" or not Path(path).exists()
    assert host.run("test -c /dev/null").returncode == 0
    assert rig.host("b").run("test -e /camrig-test").returncode == 1


@TWO
def test_tmp_run_and_shm_are_each_hosts_own(rig):
    files = [f"{root}/camrig-test-{os.getpid()}" for root in ("/tmp", "/run", "/dev/shm")]
    rig.host("a").run(["touch", *files], check=True)
    assert rig.host("a").run(["ls", *files]).returncode == 0
    assert rig.host("b").run(["ls", *files]).stdout == ""
    assert not any(map(os.path.exists, files))
    with tempfile.NamedTemporaryFile(dir="/tmp") as outside:
        assert rig.host("a").run(["test", "-e", outside.name]).returncode == 1


@TWO
def test_programs_lack_the_rigs_capabilities(rig):
    for said in (rig.log("a/powers"), rig.host("a").run(POWERS["command"]).stdout):
        assert not int(said.split()[1], 16) & (NET_ADMIN | SYS_ADMIN)
    assert rig.host("b").run([require("ip"), "link", "set", "eth0", "down"]).returncode


@TWO
def test_the_control_socket_is_hidden_even_from_a_directory_above_it(rig):
    path = rig.client.path
    assert path.is_socket()
    assert rig.host("a").run(["test", "-e", path], cwd=path.parents[1]).returncode == 1
    assert rig.host("a").run(["test", "-e", path]).returncode == 1


def test_a_scenario_under_tmp_stays_visible_and_programs_get_the_callers_file_limit():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    run = {"look": {"command": "cat $CAMRIG_SCENARIO_DIR/note; ulimit -Sn", "ready": {"exit": 0}}}
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name, "note").write_text("hello\n")
        resource.setrlimit(resource.RLIMIT_NOFILE, (777, hard))
        try:
            with Rig(write(Path(name), site(run)), out=Path(name, "run")) as rig:
                assert rig.log("box/look") == "hello\n777\n"
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_an_ordinary_user_runs_a_rig(tmp_path):
    run = {
        "web": {"command": "python3 -m http.server 80", "ready": {"port": 80}, "restart": "always"},
        "pipe": "sleep 1000 | cat",
    }
    zones = site(run, mounts=MOUNTS) | {"away": {"hosts": {"far": {}}}}
    marks = " ".join(f"{path}/mark" for path in MOUNTS)
    inside = (
        f"test $(id -u) = {USER} && grep 'CapEff:.0*$' /proc/self/status && touch {marks} && "
        f"{require('ping')} -c1 far"
    )
    path = write(
        tmp_path,
        zones,
        duration="500ms",
        links=[{"between": ["site", "away"], "delay": "5ms"}],
        faults=[
            {"at": "100ms", "fault": "kill", "target": "box/web"},
            {"at": "200ms", "fault": "corrupt-pipe", "target": "box/pipe"},
            {"fault": "partition", "target": ["site", "away"]},
        ],
        checks=[{"check": "command", "host": "box", "run": inside}],
    )
    done = camrig("run", path, "--out", "run", prefix=unprivileged(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert checks(tmp_path / "run")["command"]["verdict"] == "pass"
    assert (tmp_path / "run/hosts/box/deep/mark").stat().st_uid == USER


def test_doctor_passes_for_an_ordinary_user(tmp_path):
    done = camrig("doctor", prefix=unprivileged(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "unplugged camera was silent" in done.stdout
