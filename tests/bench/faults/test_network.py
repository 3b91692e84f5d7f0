import pytest

from camrig import Partition, Unplug, UsageError, ZoneOutage
from tests.rigs import cameras, datagrams, drain, reaches, scenario, stream
from tests.support import wait_until

ZONES = {
    "east": {"hosts": {"a": {}, "b": {}, "c": {}}},
    "west": {"hosts": {"far": {}}, "cameras": {"cam": cameras(4)}},
}
LINKS = [{"between": ["east", "west"], "delay": "2ms"}]
pytestmark = pytest.mark.camrig(scenario(ZONES, links=LINKS), scope="module")


def silent(rig, source, destination):
    return not datagrams(rig, source, destination, patience=0.15)


@pytest.mark.parametrize(
    ("fault", "cut", "spared"),
    [
        (Unplug("a"), ["a b", "a far"], ["b c", "b far"]),
        (ZoneOutage("west"), ["a far", "a cam-1", "far cam-1"], ["a b"]),
        (Partition("east", "west"), ["a far", "b cam-2"], ["a b", "far cam-1"]),
        (Partition("a", ["b", "far"]), ["a b", "a far"], ["b far", "c a", "c b", "a cam-1"]),
        (Partition("a", "b", "c"), ["a b", "b c", "a c"], ["a far"]),
        (Partition([["a", "b"]]), ["a c", "b far"], ["a b", "c far"]),
        (Partition("a", "east"), ["a b"], ["b c", "a far"]),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_a_fault_cuts_what_it_names_and_nothing_else(rig, fault, cut, spared):
    cut, spared = ([pair.split() for pair in pairs] for pairs in (cut, spared))
    assert all(reaches(rig, *pair) for pair in cut + spared)
    with rig.inject(fault):
        assert all(silent(rig, *pair) and silent(rig, *pair[::-1]) for pair in cut)
        assert all(reaches(rig, *pair) for pair in spared)
    assert all(reaches(rig, *pair) for pair in cut + spared)


@pytest.mark.parametrize("other", ["b", "far"])
def test_a_one_way_partition_drops_from_first_to_second(rig, other):
    with rig.inject(Partition("a", other, one_way=True)):
        assert silent(rig, "a", other)
        assert datagrams(rig, other, "a", patience=10)
    assert datagrams(rig, "a", other, patience=10)


def test_a_connection_outlives_an_unplugging(rig):
    with stream(rig, "a", "cam-1") as sock:
        with rig.inject(Unplug("cam-1")):
            drain(sock)
        assert sock.recv(4096)


def test_overlapping_faults_hold_until_the_last_is_healed(rig):
    faults = [rig.inject(f) for f in (Unplug("far"), ZoneOutage("west"), Partition("a", "far"))]
    for fault in faults:
        assert silent(rig, "a", "far")
        fault.heal()
    assert reaches(rig, "a", "far")


def test_a_fault_with_a_duration_ends_by_itself(rig):
    rig.inject(Unplug("a", for_="300ms"))
    wait_until(lambda: not rig.status().faults)
    assert reaches(rig, "a", "b")


def test_a_share_picks_that_many(rig):
    rig.inject(Unplug("cam-*", share="50%"))
    assert sum(rig.reachable("far", f"cam-{n}") for n in range(1, 5)) == 2


@pytest.mark.parametrize("fault", [Unplug("nobody"), Partition("a", "a"), ZoneOutage("a")])
def test_a_fault_that_cannot_cut_anything_is_refused(rig, fault):
    with pytest.raises(UsageError):
        rig.inject(fault)
    assert not rig.status().faults
