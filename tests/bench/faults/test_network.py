import socket
from contextlib import contextmanager

import pytest

from camrig import Flap, Impair, Partition, Reset, Unplug, UsageError, ZoneOutage
from tests.rigs import cameras, datagrams, drain, reaches, scenario, stream
from tests.support import wait_until

ZONES = {
    "east": {"hosts": {"a": {}, "b": {}, "c": {}}},
    "west": {"hosts": {"far": {}}, "cameras": {"cam": cameras(4)}},
}
LINKS = [{"between": ["east", "west"], "delay": "2ms"}]
pytestmark = pytest.mark.camrig(scenario(ZONES, links=LINKS), scope="module")


@contextmanager
def connection(rig, source, destination):
    with rig.host(destination).socket() as listener:
        listener.bind(("", 0))
        listener.listen()
        near = rig.host(source).connect(destination, listener.getsockname()[1])
        with near, listener.accept()[0] as far:
            far.settimeout(10)
            yield near, far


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


@pytest.mark.parametrize("other", ["b", "far"])
def test_a_rejecting_partition_tells_the_sender(rig, other):
    with connection(rig, "a", other) as (near, far), rig.host("a").socket(socket.SOCK_DGRAM) as udp:
        udp.connect((rig.host(other).address, 9))
        udp.settimeout(10)
        with rig.inject(Partition("a", other, reject=True)):
            with pytest.raises(ConnectionRefusedError):
                rig.host("a").connect(other, near.getpeername()[1])
            near.send(b"x")
            with pytest.raises(ConnectionResetError):
                near.recv(1)
            udp.send(b"x")
            with pytest.raises(OSError, match="No route to host"):
                udp.recv(1)
            assert silent(rig, "a", other)
            with rig.inject(Unplug("a")), pytest.raises(TimeoutError):
                rig.host("a").connect(other, 9, timeout=0.3)
        rig.host("a").connect(other, far.getsockname()[1]).close()


def test_a_reset_ends_the_targets_connections_and_no_others(rig):
    with connection(rig, "a", "b") as (a, b), connection(rig, "c", "far") as (c, far):
        assert rig.inject(Reset("b")).evidence == ["the kernel reset 1 connection"]
        with pytest.raises(ConnectionResetError):
            a.recv(1)
        with pytest.raises(ConnectionAbortedError):
            b.recv(1)
        c.send(b"x")
        assert far.recv(1) == b"x"
    with pytest.raises(UsageError, match="no open connection"):
        rig.inject(Reset("b"))


def test_a_camera_serves_again_after_a_reset(rig):
    with stream(rig, "a", "cam-2") as sock:
        rig.inject(Reset("cam-2"))
        with pytest.raises(ConnectionResetError):
            drain(sock, quiet=10)
    stream(rig, "a", "cam-2").close()


def test_a_flapping_node_comes_and_goes_and_ends_plugged_in(rig):
    with rig.inject(Flap("a", down="400ms", up="200ms")):
        for _ in range(2):
            wait_until(lambda: silent(rig, "a", "b"))
            wait_until(lambda: not silent(rig, "a", "b"))
        with rig.inject(Unplug("a")):
            assert all(silent(rig, "a", "b") for _ in range(5))
    assert all(datagrams(rig, "a", "b", patience=10) for _ in range(5))


@pytest.mark.parametrize(
    ("fault", "cut", "spared"),
    [
        (Impair("a", loss="100%"), ["a b", "b a", "far a"], ["b far"]),
        (Impair("east", loss="100%"), ["a far", "far b"], ["a b"]),
        (Impair("west", "east", loss="100%", direction="out"), ["far a"], ["a far"]),
        (Impair("a", loss="100%", direction="in"), ["b a"], ["a b"]),
    ],
)
def test_impair_picks_cables_and_directions(rig, fault, cut, spared):
    with rig.inject(fault):
        assert all(silent(rig, *pair.split()) for pair in cut)
        assert all(datagrams(rig, *pair.split(), patience=10) for pair in spared)
    assert all(datagrams(rig, *pair.split(), patience=10) for pair in cut)
