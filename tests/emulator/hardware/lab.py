"""What the hardware tests share."""

import json
import os
import signal
import subprocess

import psutil

from tests.rigs import cameras
from tests.support import require, wait_until

MAC = "02:00:5e:10:00:01"
POWER = {"off": "echo off >> power", "on": "echo on >> power"}


def zones(**device):
    """The device `dut` and the host `box` in one zone, and a camera in another."""
    site = {"hosts": {"box": {}}, "devices": {"dut": device}}
    return {"site": site, "yard": {"cameras": {"cam": cameras()}}}


def ip(*words):
    command = [require("ip"), *" ".join(words).split()]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def state(interface):
    (found,) = json.loads(ip("-json -details address show", interface))
    return {key: found[key] for key in ("ifindex", "flags", "address", "promiscuity", "addr_info")}


def kill_and_compare(rig, interface, before):
    """`kill -9` of all that the rig started, even its steward, leaves the interface as it was."""
    assert state(interface)["promiscuity"] == 1
    for process in psutil.Process().children():
        if process.cmdline()[:1] in (["camrig steward"], ["camrig rig"]):
            os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: not rig.client.alive(), 30)
    wait_until(lambda: state(interface) == before, 60, "the interface to be as it was")
