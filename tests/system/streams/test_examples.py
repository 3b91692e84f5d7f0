import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def output(example, location):
    command = [sys.executable, EXAMPLES / example, location]
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()


def test_airport(server, remote, monkeypatch):
    monkeypatch.setenv("CAMRIG_STREAMS_TOKEN", server.token.read_text())
    lines = output("airport.py", server.url)
    assert [line for line in lines if not line.startswith("optical_flow")] == [
        "face: gate in second 1, 10 frames",
        "face: gate in second 2, 10 frames",
        "foreground: gate in second 1, 10 frames",
        "foreground: gate in second 2, 10 frames",
        "foreground: check-in in second 4, 10 frames",
        "foreground: check-in in second 5, 10 frames",
        "camera_change: check-in in second 4, 10 frames",
    ]
    assert "optical_flow: gate in second 2, 10 frames" in lines
    assert not any("second 0" in line for line in lines)


def test_port(tmp_path):
    assert output("port.py", tmp_path) == [
        "D missed a checkpoint: camera-2 has it in minutes [32] of 20 frames",
        "B is a phantom: camera-0 has it in minutes [5] of 8 frames",
        "C left late: camera-2 has it in minutes [53] of 26 frames",
    ]
