"""Run by test_stock_kernel.py, inside its guest."""

import os
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from camrig import Reset
from tests.rigs import drain, scenario, site, stream


def backlog_drops():
    lines = Path("/proc/net/softnet_stat").read_text().splitlines()
    return sum(int(line.split()[1], 16) for line in lines)


def test_this_is_a_stock_machine_and_no_root():
    names = "ipv4/neigh/default/gc_thresh3", "core/rmem_max", "core/netdev_max_backlog"
    assert [int(Path("/proc/sys/net", name).read_text()) for name in names] == [1024, 212992, 1000]
    assert os.geteuid() != 0


@pytest.mark.camrig(scenario(site(count=1000)))
def test_a_thousand_cameras_answer_and_a_broadcast_overruns_nothing(rig):
    box = rig.host("box")
    for camera in rig.plan.cameras:
        with box.connect(camera.name, 80, timeout=60) as sock:
            sock.sendall(b"GET /snapshot.jpg HTTP/1.0\r\n\r\n")
            with sock.makefile("rb") as reply:
                assert b"\r\n\r\n\xff\xd8" in reply.read()
    assert backlog_drops() == 0
    with ExitStack() as stack:
        nodes = "box", "cam-1", "cam-500", "cam-1000"
        sender, *receivers = (
            stack.enter_context(rig.node(node).socket(socket.SOCK_DGRAM)) for node in nodes
        )
        for receiver in receivers:
            receiver.bind(("", 9))
            receiver.settimeout(30)
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        sender.sendto(b"anybody?", ("255.255.255.255", 9))  # one: several in a row may overrun
        assert [receiver.recv(100) for receiver in receivers] == [b"anybody?"] * 3
    with stream(rig, "box", "cam-1000") as sock:
        rig.inject(Reset("cam-1000"))
        with pytest.raises(ConnectionResetError):
            drain(sock, quiet=30, limit=60)
    assert backlog_drops() == 0
