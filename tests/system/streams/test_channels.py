import asyncio
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from camrig.system import streams
from camrig.system.streams import FOREVER, NEWEST, NOW, OLDEST, Item, newest_after, next_after
from tests.system.streams.servers import pairs


def times(items):
    return [item.timestamp for item in items]


def filled(store, name, *stamps):
    channel = store.channel(name)
    channel.put_many(Item(stamp, b"%d" % stamp) for stamp in stamps)
    return channel


def soon(action, *arguments):
    threading.Timer(0.1, action, arguments).start()


def test_intervals_are_half_open(store):
    door = filled(store, "door", 10, 20, 30)
    assert pairs(door.get(10, 30)) == [(10, b"10"), (20, b"20")]
    assert times(door.get(11, 31, limit=1)) == [20]
    assert door.get(30, 10) == door.get(limit=0) == []
    assert door.get_one(31) is None


def test_time_variables(store):
    door = filled(store, "door", 10, 20, 30)
    assert times(door.get(OLDEST, NEWEST)) == [10, 20]
    assert times(door.get(next_after(OLDEST), next_after(NEWEST))) == [20, 30]
    assert times(door.get(NEWEST - 10, NOW)) == [20, 30]
    assert [door.resolve(newest_after(t)) for t in (29, 30)] == [30, FOREVER]
    door.put(b"fresh")
    assert [item.data for item in door.get(NOW - timedelta(minutes=5))] == [b"fresh"]
    assert store.channel("empty").get(NEWEST, NOW) == []


def test_an_item_from_the_future_does_not_hide_the_last_minutes(store):
    door = store.channel("door")
    stamps = [door.put(b""), door.put(b"", datetime(2199, 1, 1))]
    assert times(door.get(NOW - timedelta(minutes=5), NOW)) == stamps


def test_datetimes_are_exact(store):
    moment = datetime(2031, 1, 2, 3, 4, 5, 678901, UTC)
    assert store.channel("door").put(b"", moment) == 1925089445_678901000
    assert len(store.channel("door").get(moment, NOW)) == 1


def test_equal_and_late_items_are_kept_across_pages(store):
    door = store.channel("door")
    items = [Item(7, b"%d" % n) for n in range(20_000)]
    door.put_many([Item(9, b"early"), *items])
    door.put(b"late", 3)
    assert door.get() == list(door.items()) == [Item(3, b"late"), *items, Item(9, b"early")]
    assert list(door.follow(timeout=0)) == [Item(9, b"early"), *items, Item(3, b"late")]


def test_a_clock_that_steps_back_loses_nothing(local, monkeypatch):
    door = local.channel("door")
    first = door.put(b"before")
    monkeypatch.setattr(time, "time_ns", lambda: first - 10**12)
    door.put(b"after")
    assert pairs(door.get(OLDEST, NOW)) == [(first, b"before"), (first + 1, b"after")]


def test_waiting(store):
    door = filled(store, "door", 10)
    assert door.get_one(11, NOW, timeout=0.05) is None
    soon(door.put, b"", 20)
    assert door.get_one(newest_after(10), NOW, timeout=20).timestamp == 20
    soon(door.put_many, [Item(30, b""), Item(40, b"")])
    assert times(door.get(0, NOW, limit=3, timeout=None)) == [10, 20, 30]
    assert times(door.get(0, NOW, limit=9, timeout=0.05)) == [10, 20, 30, 40]
    coming = door.items(40, 60, timeout=None)
    assert next(coming).timestamp == 40
    soon(door.put_many, [Item(40, b"twin"), Item(60, b"")])
    assert pairs(coming) == [(40, b"twin")]


def test_an_interval_in_the_future_is_waited_out(store):
    door = store.channel("door")
    end = door.put(b"") + 200_000_000
    assert len(door.get(OLDEST, end, timeout=None)) == 1
    assert time.time_ns() >= end
    end += 10**12
    soon(door.put_many, [Item(end - 1, b""), Item(end, b"")])
    assert len(door.get(OLDEST, end, timeout=None)) == 2


def test_a_group_shows_its_members_in_step(store):
    video, audio = filled(store, "video", 10, 20, 30), filled(store, "audio", 5, 21)
    filled(store, "idle")
    group = store.group("video", "audio")
    assert times(group["video"].get()) == [10, 20]
    assert group["video"].resolve(NEWEST) == 20
    assert store.group("video", "idle")["video"].get() == []
    assert times(video.get()) == [10, 20, 30]
    soon(audio.put, b"", 35)
    assert group["video"].get_one(21, timeout=20).timestamp == 30
    together = group.together(OLDEST, NOW)
    assert (times(together["video"]), times(together["audio"])) == ([10, 20, 30], [5, 21])


def test_channels_are_found_across_stores(server, remote, tmp_path):
    filled(remote, "far", 1, 9)
    with streams.open(tmp_path, server.url, token=server.token) as both:
        filled(both, "near", 5)
        assert (both.names(), remote.names()) == (["far", "near"], ["far"])
        assert times(both.group("far", "near")["far"].get()) == [1]
        with pytest.raises(streams.NoSuchChannel, match='did you mean "far"'):
            both.channel("fars", create=False)


@pytest.mark.parametrize("name", ["..", ".", "../../x", "/etc/x", "a/b", "Tor Süd", "%2E"])
def test_no_name_leaves_the_directory(local, tmp_path, name):
    filled(local, name, 1)
    assert local.names() == [name]
    assert [log.parents[1] for log in tmp_path.rglob("*.log")] == [tmp_path / "data" / "channels"]


def test_wrong_input_is_refused(store):
    door = store.channel("door", max_age="1d")
    for wrong, hint in [
        (lambda: door.put("text"), "encode"),
        (lambda: door.put(b"", time.time()), "nanoseconds"),
        (lambda: door.put(b"", -5), "1970"),
        (lambda: store.channel(""), "cannot name"),
        (lambda: store.channel("a\0b"), "cannot name"),
        (lambda: store.channel("door", max_age="2d"), "configure"),
        (lambda: store.channel("new", max_age=7), "needs a unit"),
        (lambda: store.channel("new", maxsize=7), "max_size"),
        (lambda: store.channel("new", backend="sqlight"), "sqlite"),
        (lambda: store.channel("new", pickling=["os:system"]), "no pickling handler"),
    ]:
        with pytest.raises(streams.Refused, match=hint):
            wrong()
    assert (store.names(), door.get()) == (["door"], [])
    door.configure(max_age="2d")
    assert door.info().settings.max_age == 2 * 86400


@pytest.mark.parametrize("over_tcp", [False, True])
def test_asyncio(server, remote, tmp_path, over_tcp):
    async def main():
        async with streams.aio.open(server.url if over_tcp else tmp_path, token=server.token) as s:
            door, gate = await s.channel("door"), await s.channel("gate")
            waiting = [asyncio.create_task(door.get_one(timeout=20)) for _ in range(20)]
            await asyncio.sleep(0.05)
            waiting.pop().cancel()
            await door.put(b"x" * 100_000, 5)
            assert set(await asyncio.gather(*waiting)) == {Item(5, b"x" * 100_000)}
            await door.put_many([Item(9, b""), Item(2, b"")])
            await gate.put(b"", 6)
            assert times([item async for item in door.items()]) == [2, 5, 9]
            assert times([item async for item in door.follow(timeout=0)]) == [5, 9, 2]
            assert times((await (await s.group("door", "gate")).together())["door"]) == [2, 5]
            await door.sync()
            await door.configure(max_size="1GB")
            await gate.delete()
            assert await s.names() == ["door"]
            assert (await door.info()).count == (await door.verify()).sound == 3
            assert await door.resolve(NEWEST) == 9

    asyncio.run(main())
