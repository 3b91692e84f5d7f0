"""Tries a small real rig, since a machine may grant a namespace and then deny all use of it."""

import os
import resource
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from camrig.bench.faults import Unplug
from camrig.bench.rig import Rig
from camrig.emulator.requirements import FILES_FOR_A_NODE
from camrig.emulator.topology import Topology
from camrig.errors import CamrigError

_TRIAL = {
    "zones": {
        "near": {"hosts": {"host": {}}},
        "far": {"cameras": {"camera": {"video": {"size": "160x90"}}}},
    },
    "links": [{"between": ["near", "far"], "delay": "10ms"}],
}


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str


@contextmanager
def trial_rig(topology: Mapping[str, object]) -> Iterator[Rig]:
    """One that leaves no run behind."""
    with TemporaryDirectory() as out, Rig(Topology.model_validate(topology), out=Path(out)) as rig:
        yield rig


def examine() -> Iterator[Finding]:
    cores = len(os.sched_getaffinity(0))
    yield Finding("machine", True, f"Linux {os.uname().release}, {cores} cores, uid {os.getuid()}")
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    cameras = max(files // FILES_FOR_A_NODE - 50, 0)
    yield Finding("open files", True, f"{files}, enough for {cameras} cameras")
    try:
        with trial_rig(_TRIAL) as rig:
            yield Finding("rig", True, "namespaces, bridges, shaping and a camera came up")
            yield from _try(rig)
    except (CamrigError, OSError) as error:
        yield Finding("rig", False, str(error))


def _try(rig: Rig) -> Iterator[Finding]:
    sock = rig.host("host").socket()
    with sock:
        sock.settimeout(5)
        began = time.monotonic()
        sock.connect((rig.camera("camera-1").address, 80))
        took = (time.monotonic() - began) * 1000
    how = "netem" if rig.status().backend == "netem" else "the user-space wire (no netem)"
    yield Finding("delay", took >= 20, f"by {how}: a round trip of 20 ms took {took:.1f} ms")
    ran = rig.host("host").run("true")
    yield Finding("programs", ran.returncode == 0, ran.stderr.strip() or "a command ran in a host")
    with rig.inject(Unplug("camera-1")):
        cut = not rig.reachable("host", "camera-1", timeout=0.2)
    yield Finding("faults", cut, "an unplugged camera " + ("was silent" if cut else "answered"))
