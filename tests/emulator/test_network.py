import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from camrig import Impair, Partition, Unplug
from tests.rigs import cameras, datagrams, reaches, scenario, site, stream

WORLD = pytest.mark.camrig(
    scenario(
        {
            "home": {"hosts": {"a": {}, "slow": {"nic": {"rate": "8mbit"}}}},
            "far": {"hosts": {"b": {}}, "cameras": {"cam": cameras(2)}},
            "lossy": {"hosts": {"c": {}}},
        },
        links=[
            {"between": ["home", "far"], "delay": "40ms", "rate": "8mbit"},
            {"between": ["home", "lossy"], "loss": "50%"},
        ],
    ),
    scope="module",
)


@WORLD
def test_each_node_has_its_own_namespace_name_mac_and_address(rig):
    spaces = set()
    for node in map(rig.node, ["a", "b", "cam-1", "cam-2"]):
        look = "readlink /proc/self/ns/net; uname -n; cat /sys/class/net/eth0/address"
        space, *seen = node.run(f"{look}; getent hosts {node.name}").stdout.split()
        assert seen == [node.name, node.mac, node.address, node.name]
        spaces.add(space)
    assert len(spaces) == 4
    assert len({n.mac for n in rig.plan.nodes}) == len({n.address for n in rig.plan.nodes}) == 6


@WORLD
def test_other_nodes_names_resolve_and_no_others(rig):
    assert rig.camera("cam-2").address in rig.host("a").run("getent hosts cam-2").stdout
    assert rig.host("a").run("getent hosts cam-3").returncode == 2


@WORLD
def test_a_link_delays_each_way(rig):
    for _ in range(3):
        began = time.monotonic()
        assert reaches(rig, "a", "b")
        assert time.monotonic() - began >= 0.08


@WORLD
def test_a_link_loses_its_share(rig):
    assert 40 < datagrams(rig, "a", "c", 150, patience=1) < 110  # 5.7 standard deviations
    assert datagrams(rig, "b", "c", 150, patience=10) == 150


@WORLD
@pytest.mark.parametrize(("source", "sink"), [("a", "slow"), ("slow", "a"), ("a", "b")])
def test_a_rate_is_not_exceeded(rig, source, sink):
    with rig.host(sink).socket() as listener, ThreadPoolExecutor() as pool:
        listener.bind(("", 0))
        listener.listen()
        with rig.host(source).connect(sink, listener.getsockname()[1], timeout=30) as sender:
            began = time.monotonic()
            pool.submit(sender.sendall, bytes(800_000))
            with listener.accept()[0] as receiver:
                assert len(receiver.recv(800_000, socket.MSG_WAITALL)) == 800_000
    assert time.monotonic() - began > 0.79


@pytest.mark.camrig(scenario(site(count=520)))
def test_a_zone_spans_several_bridges(rig):
    for camera in ("cam-1", "cam-250", "cam-520"):
        stream(rig, "box", camera).close()
    assert reaches(rig, "cam-260", "cam-519")
    with rig.inject(Unplug("cam-520")):
        assert not rig.reachable("box", "cam-520")
        assert reaches(rig, "box", "cam-519")


CROWD = {"hosts": {f"h{n}": {} for n in range(40)}, "cameras": {"cam": cameras(600)}}


@pytest.mark.camrig(scenario({"crowd": CROWD}))
def test_a_crowded_zone_talks_through_its_router(rig):
    assert len(rig.host("h0").run("cat /proc/net/arp").stdout.splitlines()) == 2
    stream(rig, "h39", "cam-600").close()
    with rig.inject(Partition("h0", "h1")):
        assert not rig.reachable("h0", "h1")
        assert reaches(rig, "h0", "h2")
    assert reaches(rig, "h0", "h1")


@pytest.mark.camrig(scenario(site(count=1)))
def test_an_impaired_camera_gets_no_ipv6_address_to_announce(rig):
    (camera,) = rig.plan.cameras
    rig.inject(Impair(camera.name, delay="1ms"))
    node = rig.node(camera.name)
    assert "detour" in node.run("cat /proc/net/dev").stdout
    assert "detour" not in node.run("cat /proc/net/if_inet6").stdout
