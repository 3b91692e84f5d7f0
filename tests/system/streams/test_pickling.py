import time

import pytest
import simplejpeg

from camrig.system import streams
from camrig.system.streams import NOW, OLDEST, Item
from camrig.system.streams.backends.ring import Ring
from camrig.system.streams.video import Format, pack_raw
from tests.support import wait_until
from tests.system.streams.films import GOP, film, pieces, pixels


def raw(shade):
    return pack_raw(64, 48, bytes([shade]) * 64 * 48 * 3)


def test_several_raw_pictures_become_one_jpeg_for_their_interval(tmp_path):
    items = [Item(n * 100, raw(n * 20), Format.RAW) for n in range(10)]
    odd = Item(2000, b"no picture", Format.RAW)
    with streams.open(tmp_path) as store:
        store.channel("c", pickling=["jpeg-1-in-5"]).put_many([*items, odd])
        assert store.channel("c").get() == [*items, odd]
    with streams.open(tmp_path) as store:
        (covering,) = store.channel("c").get(650, 750)
        assert (covering.timestamp, covering.span) == (500, 400)
        assert abs(simplejpeg.decode_jpeg(covering.data).mean() - 100) < 2
        assert store.channel("c").get(901) == [odd]


def test_key_frames_only(tmp_path):
    data = film("mpegts")
    with streams.open(tmp_path) as store:
        store.channel("c", pickling=["key-frames"]).put_many(pieces(data, Format.MPEGTS))
    with streams.open(tmp_path) as store:
        streams.export(store.channel("c"), OLDEST, NOW, tmp_path / "clip.mp4")
    assert pixels(tmp_path / "clip.mp4") == pixels(data)[::GOP]


def test_handlers_follow_the_storage(local, monkeypatch):
    class Slow(Ring):
        delay = 0.1

        def append(self, items):
            time.sleep(Slow.delay)
            super().append(items)

    monkeypatch.setitem(streams.BACKENDS, "slow", Slow)
    channel = local.channel("c", backend="slow", pickling=["none", "jpeg"])

    def handler():
        channel.put(raw(9), mark=Format.RAW)
        return channel.info().handler

    assert handler() == "none"
    wait_until(lambda: handler() == "jpeg", 30)
    Slow.delay = 0
    wait_until(lambda: handler() == "none", 60)
    marks = [item.mark for item in channel.follow(timeout=0)]
    assert (marks[0], Format.MJPEG in marks, marks[-1]) == (Format.RAW, True, Format.RAW)


def test_a_gap_and_an_interval_outlive_the_handler(tmp_path):
    marks = [Format.RAW, Format.RAW, Format.RAW | streams.GAP, Format.RAW]
    with streams.open(tmp_path) as store:
        channel = store.channel("c", pickling=["jpeg-1-in-5"])
        channel.put_many(Item(n * 100, raw(0), mark) for n, mark in enumerate(marks))
        channel.configure(pickling=[])
        (found,) = channel.get(250, 260)
    assert (found.timestamp, found.mark) == (200, Format.MJPEG | streams.GAP)


def test_sync_is_not_promised_for_items_that_are_held_back(local):
    with pytest.raises(streams.Refused, match="choose one"):
        local.channel("c", sync=True, pickling=["jpeg"])
