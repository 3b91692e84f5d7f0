import signal
import subprocess

import pytest

from tests.rigs import camrig, datagrams, reaches, scenario
from tests.support import CAMRIG, require

ZONES = {"east": {"hosts": {"a": {}, "b": {}}}, "west": {"hosts": {"far": {}}}}
LINKS = [{"between": ["east", "west"], "delay": "5ms"}]
pytestmark = pytest.mark.camrig(scenario(ZONES, links=LINKS), scope="module")


@pytest.mark.parametrize(("where", "local"), [(["a"], True), (["west", "east"], False)])
def test_tshark_reads_both_directions_in_order(rig, where, local):
    command = [CAMRIG, "capture", *where, "-w", "-", "--rig", rig.name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as capture:
        assert b"capturing" in capture.stderr.readline()
        assert reaches(rig, "a", "far")
        assert datagrams(rig, "b", "a", patience=10)
        capture.send_signal(signal.SIGINT)
        pcap = capture.stdout.read()
    assert capture.returncode == 0
    fields = [require("tshark"), "-r", "-", "-T", "fields", "-e", "ip.src", "-e", "ip.proto"]
    seen = subprocess.run(fields, input=pcap, capture_output=True, check=True).stdout.decode()
    a, b, far = (rig.host(name).address for name in ("a", "b", "far"))
    assert seen.split() == [a, "6", far, "6", *([b, "17"] if local else [])]


@pytest.mark.parametrize("where", [["nobody"], ["east"], ["a", "b"]])
def test_what_is_no_cable_is_refused_before_a_file_is_touched(rig, where, tmp_path):
    assert camrig("capture", *where, "-w", tmp_path / "x", "--rig", rig.name).returncode == 2
    assert not (tmp_path / "x").exists()
