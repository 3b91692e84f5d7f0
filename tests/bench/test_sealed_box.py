"""A recorder that is a device: the rig sees only its traffic, and an export afterwards."""

import subprocess
from contextlib import ExitStack

from camrig import Rig
from tests.emulator.hardware.conftest import lab  # noqa: F401
from tests.rigs import cameras, camrig, checks, scenario
from tests.support import require


def test_it_is_sized_by_a_ramp_and_audited_by_its_export(tmp_path):
    ffmpeg = [require("ffmpeg"), "-nostdin", "-rtsp_transport", "tcp", "-probesize", "32"]
    ramped = cameras(3) | {"ramp": {"step": 2, "every": "9s"}}
    zones = {"site": {"cameras": {"cam": ramped}, "devices": {"nvr": {"machine": "rig0"}}}}
    sized = scenario(zones, duration=13, checks=[{"check": "delivered", "at-least": 2}])
    (export := tmp_path / "export").mkdir()
    with ExitStack() as stack, Rig(sized, out=tmp_path / "run") as rig:
        for name in ("cam-1", "cam-2"):
            url, file = f"rtsp://{rig.camera(name).address}/main", export / f"{name}.ts"
            command = [*ffmpeg, "-i", url, "-c", "copy", "-flush_packets", "1", file]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
            rig.camera(name).wait_recorded(file)
        rig.play()
    assert checks(tmp_path / "run")["delivered"]["detail"].startswith("took 2 cameras cleanly")
    audited = camrig("check", tmp_path / "run", "--files", export)
    assert audited.returncode == 1
    assert checks(tmp_path / "run")["recordings"]["evidence"] == ["cam-3 has no footage"]
