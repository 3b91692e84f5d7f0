from contextlib import closing

import pytest

from camrig import Partition, Scenario
from camrig.system import streams
from camrig.system.streams import Item, video
from camrig.system.streams.replica import Replicator
from tests.support import wait_until

SERVE = "camrig system streams serve --listen 0.0.0.0:7400 --open"
TWO_ZONES = Scenario.model_validate(
    {
        "zones": {
            "boston": {
                "hosts": {"source": {"run": {"s": {"command": SERVE, "ready": {"port": 7400}}}}}
            },
            "oslo": {
                "hosts": {
                    "copy": {
                        "run": {
                            "s": {
                                "command": f"{SERVE} --replicate 'tcp://source:7400/gate-*'",
                                "ready": {"port": 7400},
                            }
                        }
                    }
                }
            },
        },
        "links": [{"between": ["boston", "oslo"], "delay": "20ms"}],
    }
)


def copied(store, name, count):
    wait_until(lambda: name in store.names(), 30, "the copy")
    return store.channel(name).get(limit=count, timeout=30)


@pytest.mark.camrig(TWO_ZONES)
def test_a_replica_pulls_once_and_catches_up_after_a_partition(rig):
    def store_on(host):
        return streams.open("tcp://{}:{}".format(*rig.host(host).forward(host, 7400)))

    def received():
        lines = rig.host("copy").run("cat /proc/net/dev").stdout.splitlines()[2:]
        return sum(int(line.split()[1]) for line in lines if "lo:" not in line)

    items = [Item(n, bytes([n]) * 20_000) for n in range(10, 110)]
    late = Item(1, b"late")
    with store_on("source") as source, store_on("copy") as copy:
        source.channel("private").put(b"stays")
        source.channel("gate-1").put_many(items[:50])
        for _ in range(5):
            assert copied(copy, "gate-1", 50) == items[:50]
        assert 1_000_000 < received() < 1_900_000
        with rig.inject(Partition(["boston", "oslo"])):
            source.channel("gate-1").put_many([*items[50:], late])
            wait_until(lambda: "no Streams server answers" in rig.log("copy/s"), 30)
            assert copy.channel("gate-1").get() == items[:50]
        assert copied(copy, "gate-1", 101) == [late, *items]
        assert copy.names() == ["gate-1"]
        with pytest.raises(streams.Refused, match="replica"):
            copy.channel("gate-1").put(b"")


def test_a_killed_replica_neither_repeats_nor_skips(serve):
    source = serve()
    copy = serve("--replicate", f"{source.url}/c", "--source-token-file", source.token)
    twins = [Item(5, b"same")] * 3
    with source.open() as theirs, copy.open() as ours:
        theirs.channel("c").put_many(twins)
        assert copied(ours, "c", 3) == twins
        copy.kill()
        theirs.channel("c").put_many([twins[0], Item(6, b"last")])
        copy.start()
        assert ours.channel("c").get_one(6, timeout=30)
        assert ours.channel("c").get() == theirs.channel("c").get()


def test_a_pickled_item_stands_for_its_interval_in_a_replica(serve):
    source = serve()
    copy = serve("--replicate", f"{source.url}/c", "--source-token-file", source.token)
    picture = video.pack_raw(16, 16, bytes(16 * 16 * 3))
    with source.open() as theirs, copy.open() as ours:
        channel = theirs.channel("c", pickling=["jpeg-1-in-5"])
        channel.put_many(Item(n * 100, picture, video.Format.RAW) for n in range(6))
        first = copied(ours, "c", 1)
        assert ours.channel("c").get(150, 250) == first


def test_a_deleted_channel_is_not_asked_for_until_it_is_made_again(serve, local):
    source = serve()
    replicator = Replicator(local.links[0].directory, f"{source.url}/c", source.token)
    with source.open() as theirs, closing(replicator):
        theirs.channel("c").put(b"first", 1)
        copied(local, "c", 1)
        theirs.channel("c").delete()
        wait_until(lambda: not replicator._pullers, 30)
        theirs.channel("c").put(b"second", 2)
        assert [item.data for item in copied(local, "c", 2)] == [b"first", b"second"]
