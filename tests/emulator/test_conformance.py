"""What a cable must do to packets, on either back end. test_stock_kernel.py runs it on netem.

A busy machine can only make packets later, so the upper bounds are on the luckiest packets.
"""

import os
import socket
import statistics
from concurrent.futures import ThreadPoolExecutor

import pytest

from camrig import Impair
from camrig.bench.probes import probe, rate_of
from tests.rigs import scenario

ZONES = {"east": {"hosts": {"a": {}, "b": {}}}, "west": {"hosts": {"far": {}}}}
ZONES["north"] = {"hosts": {"lopsided": {}}}
LINKS = [{"between": ["north", "east"], "delay": "100ms", "back": {"duplicate": "100%"}}]
pytestmark = pytest.mark.camrig(scenario(ZONES, links=LINKS), scope="module")
UDP_SEGMENT = 103


def send(rig, source, destination, count, **options):
    return probe(rig.host(source), rig.host(destination), count, **{"patience": 0.6} | options)


def numbers(arrivals):
    return [arrival.number for arrival in arrivals]


def outward(**figures):
    return Impair("east", "west", direction="out", **figures)


def test_the_back_end_is_the_expected_one(rig):
    backend = rig.status().backend
    assert backend in os.environ.get("EXPECTED_BACKEND", "netem wire").split()


@pytest.mark.parametrize(
    ("fault", "slow", "fast"),
    [
        (outward(delay="100ms"), ("a", "far"), ("far", "a")),
        (Impair("a", delay="100ms", direction="out"), ("a", "b"), ("b", "a")),
        (Impair("a", delay="100ms", direction="in"), ("b", "a"), ("a", "b")),
    ],
)
def test_delay_in_one_direction(rig, fault, slow, fast):
    with rig.inject(fault):
        delayed, spared = send(rig, *slow, 20), send(rig, *fast, 20, patience=0.2)
    assert numbers(delayed) == list(range(20))
    assert 0.0999 < min(arrival.delay for arrival in delayed) < 0.17
    assert min(arrival.delay for arrival in spared) < 0.07


def test_a_links_way_back_has_figures_of_its_own(rig):
    there, back = send(rig, "lopsided", "a", 10), send(rig, "a", "lopsided", 10)
    assert numbers(there) == list(range(10))
    assert sorted(numbers(back)) == sorted([*range(10)] * 2)
    assert min(arrival.delay for arrival in there + back) > 0.0999


def test_jitter_spreads_the_delay_and_keeps_the_order(rig):
    with rig.inject(outward(delay="100ms", jitter="80ms")):
        apart = send(rig, "a", "far", 20, interval=0.08)
        close = send(rig, "a", "far", 100, interval=0)
    delays = [arrival.delay for arrival in apart]
    assert min(delays) > 0.0199
    assert statistics.stdev(delays) > 0.015
    assert numbers(close) == list(range(100))


def test_loss(rig):
    with rig.inject(outward(loss="30%")):
        assert 230 < len(send(rig, "a", "far", 400, interval=0.001)) < 330  # 5.4 deviations
        assert len(send(rig, "far", "a", 50)) == 50


def test_duplication(rig):
    with rig.inject(outward(duplicate="30%")):
        arrived = numbers(send(rig, "a", "far", 150))
    assert set(arrived) == set(range(150))
    assert 15 < len(arrived) - 150 < 76


def test_reordering(rig):
    with rig.inject(outward(delay="400ms", reorder="30%")):
        arrived = send(rig, "a", "far", 150, interval=0, patience=1)
    assert sorted(numbers(arrived)) == list(range(150)) != numbers(arrived)
    assert 15 < sum(arrival.delay < 0.399 for arrival in arrived) < 76


@pytest.mark.parametrize("delay", [0, "20ms"])
def test_rate(rig, delay):
    with rig.inject(outward(rate="500kbit", buffer="1MB", delay=delay)):
        arrived = send(rig, "a", "far", 60, interval=0, size=1000)
    assert len(arrived) == 60
    assert arrived[-1].at - arrived[0].sent > 58 * 1042 * 8 / 500_000
    assert rate_of(arrived, 1000) > 250_000


@pytest.mark.parametrize(
    "change", [None, {"delay": "50ms", "jitter": "10ms"}, {"rate": "2mbit", "buffer": "1MB"}]
)
def test_a_live_change_keeps_what_is_in_flight_and_its_order(rig, change):
    slow = rig.inject(outward(delay="300ms"))
    midway = (lambda: rig.inject(outward(**change))) if change else slow.heal
    assert numbers(send(rig, "a", "far", 60, midway=midway, patience=0.8)) == list(range(60))


@pytest.mark.parametrize("change", [{"rate": "4mbit"}, {"loss": "0.1%"}])
@pytest.mark.parametrize("delay", [0, "50ms"])
def test_offloaded_packets_do_not_jam_a_link_that_narrows(rig, delay, change):
    rig.inject(outward(rate="200mbit", delay=delay))
    with rig.host("far").socket() as listener:
        listener.bind(("", 0))
        listener.listen()
        sender = rig.host("a").connect("far", listener.getsockname()[1], timeout=30)
        with sender, listener.accept()[0] as receiver, ThreadPoolExecutor() as pool:
            pool.submit(sender.sendall, bytes(30_000_000))
            receiver.recv(2_000_000, socket.MSG_WAITALL)  # the window opens, and a queue builds
            pool.submit(receiver.recv, 28_000_000, socket.MSG_WAITALL)
            rig.inject(outward(**change))
            for sock in (sender, receiver):
                sock.shutdown(socket.SHUT_RDWR)
    assert any(send(rig, "a", "far", 5, interval=0.05, patience=0.2) for _ in range(60))


@pytest.mark.parametrize("figures", [{"delay": "5ms"}, {"delay": "5ms", "loss": "0.000001%"}])
def test_segmented_udp_and_multicast_get_through(rig, figures):
    rig.inject(Impair("a", "b", **figures))
    a, b, group = rig.host("a"), rig.host("b"), "239.255.255.250"
    with a.socket(socket.SOCK_DGRAM) as sender, b.socket(socket.SOCK_DGRAM) as receiver:
        receiver.bind(("", 3702))
        receiver.settimeout(10)
        membership = socket.inet_aton(group) + socket.inet_aton(b.address)
        receiver.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        sender.sendto(b"all", (group, 3702))
        assert receiver.recv(2000) == b"all"
        sender.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 1000)
        datagrams = [bytes([number]) * 1000 for number in range(20)]
        sender.sendto(b"".join(datagrams), (b.address, 3702))
        assert [receiver.recv(2000) for _ in datagrams] == datagrams
