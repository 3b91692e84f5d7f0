"""Random overlapping faults: those that remain stay in force, and healing leaves a rig as new."""

import itertools

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from camrig import (
    DiskFull,
    Flap,
    Impair,
    Partition,
    PowerCut,
    Reboot,
    Stall,
    Unplug,
    ZoneOutage,
)
from camrig.bench.probes import probe
from tests.rigs import IDLE, cameras, datagrams, reaches, scenario, stream
from tests.support import wait_until

ZONES = {
    "east": {"hosts": {"a": {"run": {"idle": IDLE}, "disk": "1MB"}, "b": {}}},
    "west": {"hosts": {"c": {}}, "cameras": {"cam": cameras()}},
}
# Each fault, with a path that it must keep cut whatever else begins and ends.
FAULTS = [
    (Unplug("a"), "b a"),
    (Unplug("cam-1"), "c cam-1"),
    (ZoneOutage("west"), "b c"),
    (Partition("a", "c"), "a c"),
    (Partition("b", "a", one_way=True, reject=True), "b a"),
    (Impair("b", loss="100%"), "a b"),
    (Impair("east", "west", loss="100%", direction="in"), "c a"),
    (Impair("a", "b", delay="200ms", duplicate="50%"), None),
    (Impair("east", rate="64kbit"), None),
    (Flap("a", "c", down="50ms", up="50ms"), None),
    (PowerCut("a"), "c a"),
    (PowerCut("west"), "b c"),
    (Reboot("cam-1", boot=0), "b cam-1"),
    (Stall("cam-1"), None),
    (DiskFull("a"), None),
]
CHOSEN = st.lists(st.sampled_from(range(len(FAULTS))), min_size=3, max_size=7)


@pytest.mark.camrig(scenario(ZONES), scope="module")
@settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(chosen=CHOSEN, random=st.randoms(use_true_random=False))
def test_overlapping_faults(rig, chosen, random):
    steps, held = [*enumerate(chosen)] * 2, {}
    random.shuffle(steps)
    for step in steps:  # a fault's first turn begins it, and its second ends it
        if step in held:
            held.pop(step).heal()
        else:
            held[step] = rig.inject(FAULTS[step[1]][0])
        for path in {FAULTS[number][1] for _, number in held} - {None}:
            assert not datagrams(rig, *path.split(), patience=0.01)
    assert not rig.status().faults
    assert [process.state for process in rig.status().processes] == ["running"]
    assert all(reaches(rig, *pair) for pair in itertools.permutations(["a", "b", "c"], 2))
    with stream(rig, "a", "cam-1") as sock:
        assert sock.recv(4096)
    rig.host("a").run("head -c 100000 /dev/zero > file", check=True)

    def as_new():
        arrived = probe(rig.host("a"), rig.host("c"), 30, 0, size=1400, patience=0.05)
        return [each.number for each in arrived] == [*range(30)] and arrived[-1].delay < 0.15

    wait_until(as_new, 30)
