"""Small scenarios, and real traffic to send through them."""

import json
import socket
import subprocess
import time
from contextlib import suppress

from camrig import Scenario
from tests.support import CAMRIG

SMALL = {"size": "160x90", "fps": 10, "gop": 5}
IDLE = "sleep 1000"


def cameras(count=1):
    return {"count": count, "video": SMALL}


def scenario(zones, **rest):
    return Scenario.model_validate({"zones": zones, **rest})


def site(run=None, count=0, **host):
    """One zone, with the host `box` and that many cameras."""
    groups = {"cam": cameras(count)} if count else {}
    return {"site": {"hosts": {"box": {"run": run or {}, **host}}, "cameras": groups}}


def write(directory, zones, **rest):
    path = directory / "scenario.yaml"
    path.write_text(json.dumps({"zones": zones, **rest}))
    return path


def camrig(*arguments, prefix=(), **options):
    command = [*prefix, CAMRIG, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def checks(directory):
    """A finished run's checks, by name."""
    result = json.loads((directory / "result.json").read_text())
    return {check["name"]: check for check in result["checks"]}


def stream(rig, host, camera):
    sock = rig.host(host).connect(camera, 80)
    sock.sendall(b"GET /video HTTP/1.0\r\n\r\n")
    assert b" 200 " in sock.recv(4096)
    return sock


def drain(sock, quiet=0.6, limit=10):
    """Reads until nothing has come for `quiet` seconds, and fails if the stream ends or goes on."""
    deadline = time.monotonic() + limit
    sock.settimeout(quiet)
    with suppress(TimeoutError):
        while True:
            assert sock.recv(1 << 20), "the connection was closed"
            assert time.monotonic() < deadline, f"data still came after {limit} s"
    sock.settimeout(20)


def datagrams(rig, source, destination, count=1, patience=0.3):
    """How many of that many datagrams arrive."""
    with (
        rig.node(source).socket(socket.SOCK_DGRAM) as sender,
        rig.node(destination).socket(socket.SOCK_DGRAM) as receiver,
    ):
        receiver.bind((rig.node(destination).address, 0))
        receiver.settimeout(patience)
        for _ in range(count):
            sender.sendto(b"x", receiver.getsockname())
        arrived = 0
        with suppress(TimeoutError):
            while arrived < count:
                receiver.recv(1)
                arrived += 1
        return arrived


def reaches(rig, source, destination):
    """With patience enough for a loaded machine; `rig.reachable` serves to show a cut."""
    return rig.reachable(source, destination, timeout=10)
