"""With no device attached, nothing of a rig shows outside it, and nothing outlives it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.rigs import IDLE, scenario, site, write
from tests.support import CAMRIG, require, wait_until

# The "machine" is a namespace of the test's, with a card, a default route and a listener.
MACHINE = """
import select, socket, subprocess, sys
from camrig.netns import namespace
namespace.configure({"ipv6/conf/default/disable_ipv6": 1})
setup = "link add out0 up type veth peer name out1; link set out1 up; link set lo up; "
setup += "address add 192.168.77.2/24 dev out0; route add default via 192.168.77.1"
subprocess.run(["ip", "-batch", "-"], input=setup.replace("; ", "\\n"), text=True, check=True)
sniffer = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
subprocess.run(sys.argv[1:], check=True)
assert not select.select([sniffer], [], [], 0)[0], sniffer.recv(100)
socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("192.168.77.9", 9))
assert select.select([sniffer], [], [], 10)[0], "the sniffer sees nothing at all"
"""
SHOUT = """
import socket
sock = socket.socket(type=socket.SOCK_DGRAM)
sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
for address in "192.168.77.2 192.168.77.9 127.0.0.1 255.255.255.255 224.0.0.1 10.2.0.2".split():
    sock.sendto(b"x", (address, 9))
"""


def test_no_packet_leaves_a_rig(tmp_path):
    shout = {"command": 'python3 -c "$CODE"', "env": {"CODE": SHOUT}, "ready": {"exit": 0}}
    zones = site({"shout": shout, "idle": IDLE}) | {"far": {"hosts": {"other": {}}}}
    links = [{"between": ["site", "far"], "delay": "1ms"}]
    path = write(tmp_path, zones, links=links, duration="200ms", checks=[{"check": "running"}])
    machine = [require("unshare"), "-rn", sys.executable, "-c", MACHINE]
    subprocess.run([*machine, CAMRIG, "run", path, "--out", tmp_path / "run"], check=True)


@pytest.mark.camrig(scenario(site()))
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_ending_a_started_pipeline_ends_all_of_it(rig, number):
    box = rig.host("box")
    pipeline = box.start("sleep 1000 | (echo up; sleep 1000)", stdout=subprocess.PIPE)
    with pipeline.stdout:
        assert pipeline.stdout.readline() == b"up\n"
        pipeline.send_signal(number)
        assert pipeline.stdout.read() == b""
    daemon = box.run("sleep 1000 >&- 2>&- & echo $!").stdout.strip()
    box.run(f"sleep 0.2; kill {daemon}", check=True)  # one that was meant to stay


def test_ctrl_c_during_boot_leaves_nothing(tmp_path):
    path = write(tmp_path, site(count=400))
    env = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    with subprocess.Popen([CAMRIG, "run", path, "--out", tmp_path / "run"], env=env) as command:

        def inits():
            family = psutil.Process(command.pid).children(recursive=True)
            return family if (tmp_path / "run" / "events.jsonl").exists() else []

        started = wait_until(inits, 60)
        command.send_signal(signal.SIGINT)
    assert command.returncode == 130
    assert not [process for process in started if process.is_running()]
    assert not list(Path(tmp_path).glob("camrig/*.sock"))
