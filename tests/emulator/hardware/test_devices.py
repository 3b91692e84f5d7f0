import os
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from scapy.layers.dhcp import BOOTP, DHCP

from camrig import Impair, PowerCut, Reboot, Reset, Rig, RigError, Unplug, UsageError
from camrig.emulator.hardware.services import lease
from camrig.emulator.plan import Zone
from camrig.netns import namespace
from tests.emulator.hardware.lab import MAC, POWER, ip, kill_and_compare, state, zones
from tests.rigs import camrig, drain, reaches, scenario, write
from tests.support import require, wait_until
from tests.unprivileged import unprivileged

CONFIGURE = """#!/bin/sh
[ "$1" = bound ] || exit 0
ip address add "$ip/$mask" dev eth0 && ip route add default via "$router" && echo "$dns" > dns
"""


def rig_with(**device):
    return Rig(scenario(zones(**device), directory=Path.cwd()))


def watch(address):
    sock = socket.create_connection((address, 80), timeout=20)
    sock.sendall(b"GET /video HTTP/1.0\r\n\r\n")
    assert b" 200 " in sock.recv(4096)
    return sock


def busybox(*words):
    return subprocess.run([require("busybox"), *words], capture_output=True, text=True)


def switched():
    return Path("power").read_text().split() if Path("power").exists() else []


def test_a_device_on_an_interface_joins_the_rig_and_leaves_no_trace(far_end):
    before = state("spare0")
    Path("configure").write_text(CONFIGURE)
    Path("configure").chmod(0o755)
    with rig_with(interface="spare0", mac=MAC) as rig:
        camera = rig.camera("cam-1").address
        with namespace.inside(far_end):
            assert busybox("udhcpc", "-nq", "-s", "./configure").returncode == 0
            dns = Path("dns").read_text().strip()
            assert camera in busybox("nslookup", "-type=a", "CAM-1.", dns).stdout
            assert "NXDOMAIN" in busybox("nslookup", "-type=a", "cam-2.", dns).stdout
            sock = watch(camera)
        assert reaches(rig, "box", "dut")
        with sock:
            with rig.inject(Unplug("dut")):
                drain(sock)
            assert sock.recv(4096)
            rig.inject(Reset("dut"))
            with pytest.raises(ConnectionResetError):
                drain(sock, quiet=10)
        with rig.inject(Impair("dut", loss="100%", direction="out")):
            assert not rig.reachable("box", "dut")
        with namespace.inside(far_end):  # now it is somebody else on the same cable
            ip("link set eth0 address 02:00:5e:10:00:02")
            assert busybox("udhcpc", "-nq", "-t1", "-T1", "-s", "/bin/true").returncode == 1
            with pytest.raises(OSError, match=r"timed out|No route"):
                socket.create_connection((camera, 80), timeout=0.5)
        kill_and_compare(rig, "spare0", before)


def test_only_a_declared_mac_is_leased_to_and_only_its_own_address():
    def answer(mac, *options):
        request = BOOTP(chaddr=bytes.fromhex(mac.replace(":", ""))) / DHCP(options=[*options])
        zone = Zone("site", "10.1.0.0/16", "10.1.0.1", "")
        reply = lease(zone, {MAC: "10.1.0.7"}, bytes(request), ("0.0.0.0", 68))
        return reply and (BOOTP(reply[0]).yiaddr, BOOTP(reply[0])[DHCP].options[0][1])

    assert answer(MAC, ("message-type", "discover")) == ("10.1.0.7", 2)
    assert answer("02:00:5e:10:00:02", ("message-type", "discover")) is None
    stale = ("message-type", "request"), ("requested_addr", "192.168.1.9")
    assert answer(MAC, *stale) == ("0.0.0.0", 6)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (["address add 192.168.77.2/24 dev spare0"], "has the address 192.168.77.2"),
        (["route add 192.168.77.0/24 dev spare0"], "carries a route"),
        (["link add br0 type bridge", "link set spare0 master br0"], "belongs to a bridge"),
        (["link add child link spare0 type macvlan"], "carries child"),
        (["link set spare0 down"], "ip link set spare0 up"),
        (["link delete spare0"], 'no interface "spare0"'),
    ],
)
def test_an_interface_that_is_not_spare_is_refused(far_end, use, message):
    for command in use:
        ip(command)
    with pytest.raises(RigError, match=message):
        rig_with(interface="spare0", mac=MAC).boot()


@contextmanager
def dhcp_server(space):
    with namespace.inside(space):
        ip("address add 192.168.77.1/24 dev eth0")
        sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
    sock.bind(("", 67))
    sock.settimeout(60)

    def offer():
        reply = BOOTP(op=2, xid=BOOTP(sock.recv(2048)).xid) / DHCP(options=[("message-type", 2)])
        sock.sendto(bytes(reply), ("255.255.255.255", 68))

    with sock:
        threading.Thread(target=offer, daemon=True).start()
        yield


def test_a_cable_with_another_dhcp_server_is_refused(far_end):
    with dhcp_server(far_end), pytest.raises(RigError, match=r"DHCP server at 192\.168\.77\.1"):
        rig_with(interface="spare0", mac=MAC).boot()


def test_a_container_gets_a_card_and_is_started_and_stopped(elsewhere):
    space, path = elsewhere
    start = f'ln -s {path} net; echo "$CAMRIG_ADDRESS" > log'
    with rig_with(netns="net", start=start, stop="echo stop >> log", address="10.1.0.2") as rig:
        assert rig.host("box").address == "10.1.0.3"
        with namespace.inside(space):
            watch(rig.camera("cam-1").address).close()
        assert reaches(rig, "box", "dut")
    assert Path("log").read_text().split() == ["10.1.0.2", "stop"]


def test_the_machine_itself_gets_a_card_unless_its_routes_are_in_the_way():
    with rig_with(machine="rig0") as rig:
        watch(rig.camera("cam-1").address).close()
        assert "default" not in ip("route")
    wait_until(lambda: "rig0" not in ip("link"), 60)
    ip("link set lo up")
    ip("route add 10.0.0.0/8 dev lo")
    with pytest.raises(RigError, match="another `subnet`"):
        rig_with(machine="rig0").boot()


def test_power_is_switched_only_by_name_and_is_always_restored():
    with rig_with(machine="rig0", power=POWER) as rig:
        rig.inject(PowerCut("site")).heal()
        rig.inject(Reboot("*", boot=0)).heal()
        with pytest.raises(UsageError, match="by its own name"):
            rig.inject(PowerCut("du*"))
        assert switched() == []
        with rig.inject(Reboot("dut")):
            rig.inject(PowerCut("dut")).heal()
            assert switched() == ["off"]
        rig.inject(PowerCut("dut"))
        (outer,) = (p for p in psutil.Process().children() if p.cmdline()[:1] == ["camrig rig"])
        os.kill(outer.pid, signal.SIGKILL)
        wait_until(lambda: switched() == ["off", "on", "off", "on"])


def test_a_failing_power_command_is_reported_and_power_is_restored():
    with rig_with(machine="rig0", power=POWER | {"off": "echo jammed; exit 3"}) as rig:
        with pytest.raises(
            RigError, match=r"its `power\.off` command exited with status 3: jammed"
        ):
            rig.inject(PowerCut("dut"))
        assert switched() == ["on"]
        assert reaches(rig, "box", "dut")


def test_without_root_it_says_that_devices_need_it(tmp_path):
    path = write(tmp_path, {"site": {"devices": {"dut": {"machine": "rig0"}}}})
    result = camrig("up", path, prefix=unprivileged(tmp_path))
    assert result.returncode == 4
    assert "takes root" in result.stderr


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ({}, "exactly one of"),
        ({"interface": "eth1"}, "give the device's `mac`"),
        ({"tap": "t", "mac": "01:00:5e:00:00:01"}, "not a card's MAC"),
        ({"tap": "a name"}, "cannot name an interface"),
        ({"tap": "t", "address": "192.168.1.64"}, "from 10.1.0.2 to"),
    ],
)
def test_a_wrong_device_is_refused(device, message):
    with pytest.raises(ValueError, match=message):
        scenario(zones(**device))
