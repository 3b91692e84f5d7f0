import json
import shlex
import sys
from importlib.resources import files

import pytest
from ruamel.yaml import YAML

from tests.rigs import cameras, camrig, checks
from tests.unprivileged import USER, unprivileged

LAUNCHER = """
import asyncio
from camrig.cli import main
from camrig.system.swank import guardian, reader
{sabotage}
main()
"""


def bundled(name):
    return YAML(typ="safe").load((files("camrig.bench.suites.swank") / f"{name}.yaml").read_text())


def run_small(directory, sabotage, within):
    """The bundled scenario with five cameras, a crash of the reader and a zone's reboot."""
    launcher = directory / "launcher.py"
    launcher.write_text(LAUNCHER.format(sabotage=sabotage))
    small = bundled("swank")
    for zone in small["zones"].values():
        zone["cameras"] = {group: cameras() for group in zone["cameras"]}
    swank = small["zones"]["boston"]["hosts"]["server"]["run"]["swank"]
    launch = shlex.join([sys.executable, str(launcher)])
    swank["command"] = swank["command"].replace("camrig", launch, 1)
    small["duration"] = "4s"
    small["faults"] = [
        {"at": "500ms", "fault": "kill", "target": "server/swank/reader"},
        {"at": "3500ms", "for": "400ms", "fault": "reboot", "target": "pasadena"},
    ]
    small["checks"] = [{"check": "cameras-watched", "by": "server", "within": within}]
    (directory / "small.yaml").write_text(json.dumps(small))
    return camrig("run", "small.yaml", "--out", "run", cwd=directory)


def test_a_sound_swank_passes(tmp_path):
    done = run_small(tmp_path, "", "30s")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("sabotage", "blamed"),
    [
        ("guardian.restart = lambda *_: None", "lobby-1 was not watched"),
        ("reader.reconnect = lambda *_: asyncio.Event().wait()", "end of `reboot pasadena`"),
    ],
    ids=["guardian", "reconnection"],
)
def test_a_broken_swank_fails_and_the_run_says_why(tmp_path, sabotage, blamed):
    done = run_small(tmp_path, sabotage, "6s")
    assert done.returncode == 1, done.stdout + done.stderr
    assert blamed in " ".join(checks(tmp_path / "run")["cameras-watched"]["evidence"])


@pytest.mark.parametrize(
    "name", ["crashes", "garbage", "kills", "restart", "saturation", "reboots", "vendor"]
)
def test_a_fault_suite_passes_at_a_small_size(tmp_path, name):
    """With four cameras, in a fifth of the time, and with patience for a busy machine."""
    small = bundled(f"swank-{name}")
    small["zones"]["site"]["cameras"]["camera"] = cameras() | {"count": 4}
    small["zones"]["site"]["hosts"]["server"]["run"]["swank"]["command"] += " --interval 500ms"
    # The intruders leave at the end, so a restarted Python must have time to see them.
    small["duration"] = "14s" if name == "restart" else "7s"
    if name == "crashes":  # a fault is missed if its detector is not yet back from the last
        del small["faults"][3:]
    for fault in small["faults"]:
        fault |= {key: f"{int(fault[key][:-1]) / 5}s" for key in ("at", "for") if key in fault}
    small["faults"][0] |= {"share": "50%", "for": small["duration"]}
    small["checks"] = [one for one in small["checks"] if (name, one["check"]) != ("vendor", "log")]
    for check in small["checks"]:
        check |= {"within": "20s"} if "within" in check else {}
        check |= {"shortest": "1s"} if check["check"] == "intruders-served" else {}
    (tmp_path / "small.yaml").write_text(json.dumps(small))
    done = camrig("run", "small.yaml", "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.full_size
@pytest.mark.timeout(400)
def test_the_main_job_passes_for_an_ordinary_user(tmp_path):
    done = camrig("run", "swank", "--out", "run", prefix=unprivileged(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert checks(tmp_path / "run")["cameras-watched"]["detail"].startswith("1000 of 1000")
    assert (tmp_path / "run/events.jsonl").stat().st_uid == USER != 0
