import json
from importlib.resources import files

from ruamel.yaml import YAML

from tests.rigs import cameras, camrig, checks


def test_what_swank_recorded_through_a_pause_and_a_kill_passes_the_audit(tmp_path):
    """The bundled scenario with two cameras, and with patience for a busy machine."""
    bundled = files("camrig.bench.suites.streams") / "streams.yaml"
    small = YAML(typ="safe").load(bundled.read_text())
    small["zones"]["boston"]["cameras"] = {"gate": cameras(2)}
    small["duration"] = "8s"
    small["faults"] = [
        {"at": "1s", "for": "2s", "fault": "pause", "target": "store/streams"},
        {"at": "4s", "fault": "kill", "target": "store/streams"},
    ]
    small["checks"] = [small["checks"][0] | {"max-gap": "8s", "max-lost": "8s"}]
    (tmp_path / "small.yaml").write_text(json.dumps(small))
    done = camrig("run", "small.yaml", "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert checks(tmp_path / "run")["recordings"]["detail"].startswith("2 of 2")
