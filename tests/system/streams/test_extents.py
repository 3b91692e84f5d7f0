"""Old items go to a client as they lie in their file, and it checks them."""

import asyncio
import random

import pytest

from camrig.system import streams
from camrig.system.streams import GAP, Item, wire


def by_time(items):
    return sorted(items, key=lambda item: item.timestamp)


@pytest.fixture
def forgetful(serve):
    return serve("--memory", "1kB")


@pytest.fixture
def unpacked(monkeypatch):
    """The offset of each block that this client unpacked."""
    offsets, unpack = [], wire.unpack
    monkeypatch.setattr(wire, "unpack", lambda *args: (offsets.append(args[1]), unpack(*args))[1])
    return offsets


def test_any_interval_of_late_and_equal_items_over_many_segments(forgetful, unpacked):
    rng = random.Random(1)
    lateness = [0] * 2000 + [1] * 200 + [500, 6000]
    items = [
        Item(max(n // 3 - rng.choice(lateness), 0), rng.randbytes(rng.choice([0, 9, 200])), n % 64)
        for n in range(20_000)
    ]
    with forgetful.open() as store:
        channel = store.channel("c")
        for n in range(0, len(items), 2500):
            channel.put_many(items[n : n + 2500])
            channel.configure()  # begins another segment
        items = by_time(items)
        assert channel.get() == items
        for _ in range(60):
            lower, upper = sorted(rng.sample(range(7000), 2))
            limit = rng.choice([None, 1, 127, 128, 129, 1000])
            wanted = [item for item in items if lower <= item.timestamp < upper][:limit]
            assert channel.get(lower, upper, limit=limit) == wanted
    assert len(unpacked) > 100


@pytest.mark.parametrize("harm", ["changed", "cut", "deleted"])
def test_damage_in_an_extent_is_reported_and_never_returned(forgetful, unpacked, harm):
    items = [Item(n, random.Random(n).randbytes(40_000)) for n in range(1, 100)]

    async def read():
        async with streams.aio.open(forgetful.url, token=forgetful.token) as store:
            return await (await store.channel("c")).get()

    with forgetful.open() as store:
        channel = store.channel("c")
        channel.put_many(items)
        (log,) = forgetful.data.rglob("*.log")
        data = log.read_bytes()
        at = data.index(items[50].data) + 100
        if harm == "changed":
            log.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
            left = [*items[:50], Item(52, items[51].data, GAP), *items[52:]]
        elif harm == "cut":
            log.write_bytes(data[:at])
            left = items[:50]
        else:
            log.unlink()
            left = []
        for get in (channel.get, lambda: asyncio.run(read())):
            with pytest.warns(streams.DamageWarning, match="damaged or missing"):
                assert get() == left
    assert unpacked
