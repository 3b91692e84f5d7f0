"""The commands, through the installed executable, on real rigs."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import CAMRIG, wait_until

SITE = """\
name: site
duration: 3s
plugins: mine.py
zones:
  yard:
    cameras:
      gate: {count: 3, video: {size: 160x90, fps: 10, gop: 5}}
    hosts:
      nvr:
        run:
          hello: echo hello; exec sleep 600
"""
PLUGIN = """\
from typing import Literal
from camrig import CameraFault, Check, Result
from camrig.emulator.effects import HoldFrames
from camrig.emulator.events import FaultBegan

class Hiccup(CameraFault):
    fault: Literal["hiccup"] = "hiccup"
    def on(self, camera):
        return [HoldFrames(camera)]

class Counted(Check):
    check: Literal["counted"] = "counted"
    def judge(self, run):
        return Result.passed(",".join(each.fault for each in run.events(FaultBegan)))
"""
RECORDER = """\
import os, socket, sys, time
sock = socket.create_connection((sys.argv[1], 80))
sock.sendall(b"GET /video HTTP/1.0\\r\\n\\r\\n")
print("connected", flush=True)
try:
    while sys.argv[2] == "reads" and sock.recv(65536):
        pass
finally:
    time.sleep(600)
"""


@pytest.fixture
def camrig(tmp_path):
    here = tmp_path / "my site"
    here.mkdir()
    for name, text in {"site.yaml": SITE, "mine.py": PLUGIN, "rec.py": RECORDER}.items():
        (here / name).write_text(text)
    env = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}

    def camrig(*words, status=0):
        done = subprocess.run([CAMRIG, *words], cwd=here, env=env, capture_output=True, text=True)
        assert status in (None, done.returncode), done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr if status == 2 else done.stdout

    camrig.here = here
    yield camrig
    for left in tmp_path.glob("camrig/*.sock"):
        camrig("down", "--rig", left.stem, status=None)


def test_bad_recorders_are_told_apart_in_one_run(camrig):
    start = 'python3 "$CAMRIG_SCENARIO_DIR/rec.py"'
    (camrig.here / "site.yaml").write_text(f"""{SITE}\
          steady: {{command: '{start} gate-1 reads', ready: {{log: connected}}}}
          once: {{command: '{start} gate-2 reads', ready: {{log: connected}}}}
          deaf: {{command: '{start} gate-3 sleeps', ready: {{log: connected}}}}
          crash: {{command: sleep 1; echo oops; exit 7, restart: always}}
faults:
  - {{at: 0s, for: 500ms, fault: hiccup, target: gate-1}}
  - {{at: 1s, for: 1s, fault: reboot, target: gate-2}}
checks:
  - {{check: cameras-watched, target: gate-1}}
  - {{check: cameras-watched, target: gate-2, within: 3s}}
  - {{check: cameras-watched, target: gate-3, within: 3s}}
  - {{check: running, target: nvr/steady}}
  - {{check: running, target: nvr/crash}}
  - {{check: command, host: nvr, run: getent hosts gate-1}}
  - {{check: command, host: nvr, run: exit 5}}
  - {{check: log, target: nvr/hello, has: hello}}
  - {{check: log, target: nvr/crash, lacks: oops}}
  - {{check: counted}}
""")
    result = json.loads(camrig("run", "site.yaml", "--json", "--seed", "9", status=1))
    steady, once, deaf, *others = result["checks"]
    assert steady["verdict"] == "pass"
    for check in (once, deaf):  # a loaded machine may earn them the doubt, but never a pass
        assert check["verdict"] == "fail" or "fell behind" in check["detail"]
    assert [each["verdict"] for each in others] == ["pass", "fail"] * 3 + ["pass"]
    assert "status 7" in others[1]["evidence"][0]
    assert (others[-1]["detail"], result["seed"]) == ("hiccup,reboot", 9)
    assert json.loads((camrig.here / "runs/latest/result.json").read_text()) == result
    assert json.loads(camrig("check", "runs/latest", "--json", status=1)) == result


def test_no_checks_and_a_run_is_never_overwritten(camrig):
    words = "run", "site.yaml", "--duration", "100ms", "--out", "out"
    assert "the scenario has no checks" in camrig(*words, status=3)
    before = (camrig.here / "out/events.jsonl").read_bytes()
    assert "never overwritten" in camrig(*words, status=2)
    assert (camrig.here / "out/events.jsonl").read_bytes() == before
    assert "not a run" in camrig("check", ".", status=2)
    (camrig.here / "out/events.jsonl").write_bytes(b"")
    assert "nothing to judge" in camrig("check", "out", status=2)


def test_live_rigs(camrig):
    assert "site is up: 3 cameras" in camrig("up", "site.yaml")
    assert "already up" in camrig("up", "site.yaml", status=2)
    wait_until(lambda: camrig("logs", "nvr/hello") == "hello\n")
    assert camrig("cameras", "--json") == camrig("cameras", "site.yaml", "--format", "json")
    assert camrig("exec", "nvr", "--", "sh", "-c", "hostname; exit 9", status=9) == "nvr\n"
    assert "partition nvr gate-1,gate-2" in camrig("fault", "partition", "nvr", "gate-1,gate-2")
    assert "2 cameras" in camrig("fault", "hiccup", "gate-1,gate-2", "--for", "1h")
    assert "5s or 5ms" in camrig("fault", "stall", "gate-1", "--for", "5", status=2)
    assert len(json.loads(camrig("status", "--json"))["faults"]) == 2
    assert camrig("heal", "2") == "healed: hiccup gate-1 gate-2\n"
    assert camrig("heal").startswith("healed: partition")
    camrig("up", "site.yaml", "--name", "other")
    assert "other, site" in camrig("down", status=2)
    camrig("down", "--rig", "site")
    assert camrig("status").startswith("other: up")
    camrig("down")
    assert "no rig is up" in camrig("status", status=2)


def test_the_starter_files_work(camrig):
    camrig("init", "new")
    assert "would be overwritten" in camrig("init", "new", status=2)
    assert "depot is valid: 2 zones, 10 cameras" in camrig("validate", "new/scenario.yaml")
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=camrig.here / "new", capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


def test_doctor_and_list(camrig):
    assert {each["ok"] for each in json.loads(camrig("doctor", "--json"))} == {True}
    for what, name in [("faults", "reboot"), ("checks", "running"), ("scenarios", "swank")]:
        found = {
            each["name"]: each["summary"] for each in json.loads(camrig("list", what, "--json"))
        }
        assert found[name]
