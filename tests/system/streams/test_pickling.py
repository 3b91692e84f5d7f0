import os
import subprocess
import sys
import threading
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
        # No larger than its JPEG, so that even a busy machine has room for the originals again.
        channel.put(pack_raw(8, 8, bytes(64)), mark=Format.RAW)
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


@pytest.mark.parametrize("backend", ["ring", "sqlite"])
def test_every_acknowledged_put_is_stood_for_once_after_a_kill(serve, backend):
    server, acknowledged, sent = serve("--backend", backend), [], 0
    for delay in (0.02, 0.05, 0.08, 0.11):
        with server.open() as store:
            channel = store.channel("c", pickling=["jpeg-1-in-5"])
            killer = threading.Timer(delay, server.kill)
            try:
                while True:
                    sent += 1
                    acknowledged.append(channel.put(raw(sent % 256), sent, mark=Format.RAW))
                    if not killer.ident:
                        killer.start()
            except streams.Unreachable:
                killer.join()
        with streams.open(server.data, readonly=True) as store:
            before = store.channel("c").get()
        server.start()
        with server.open() as store:
            assert store.channel("c").get() == before
        covered = [t for i in before for t in range(i.timestamp, i.timestamp + i.span + 1)]
        assert set(acknowledged) <= set(covered)
        assert len(covered) == len(set(covered))


KILLED = """
import os, sys
from camrig.system import streams
from camrig.system.streams.backends.ring import Ring

class Joined(streams.Handler):
    def joins(self, group, item):
        return True

    def reduce(self, group):
        assert sys.argv[2] != "between originals"
        return streams.Item(0, b"".join(item.data for item in group))

def append_one_and_die(self, items, append=Ring.append):
    append(self, items[:1])
    os.kill(os.getpid(), 9)

streams.HANDLERS["jpeg"], Ring.append = Joined, append_one_and_die
channel = streams.open(sys.argv[1]).channel("c", pickling=["jpeg"])
channel.put_many(streams.Item(n, b"%d" % n) for n in range(3))
channel.sync() if sys.argv[2] != "while gathering" else os.kill(os.getpid(), 9)
"""
ORIGINALS = [Item(n, b"%d" % n) for n in range(3)]


def killed(path, when):
    assert subprocess.run([sys.executable, "-c", KILLED, path, when]).returncode == -9


@pytest.mark.parametrize(
    ("when", "kept"),
    [
        ("while gathering", ORIGINALS),
        ("between originals", ORIGINALS),
        ("after pickling", [Item(0, b"012", span=2)]),
    ],
)
def test_a_group_is_kept_once_wherever_the_process_dies(tmp_path, when, kept):
    killed(tmp_path, when)
    with streams.open(tmp_path, readonly=True) as reader:
        assert reader.channel("c").get() == kept
        assert reader.channel("c").info().count == len(kept)
        for _ in range(2):
            with streams.open(tmp_path) as store:
                assert list(store.channel("c").follow(timeout=0)) == kept
        assert reader.channel("c").get() == kept


def test_a_killed_process_s_group_waits_for_room_on_the_disk(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    killed(tmp_path, "while gathering")
    with streams.open(tmp_path) as store:
        with monkeypatch.context() as patch:
            patch.setattr(os, "pwritev", full)
            assert store.channel("c").get() == ORIGINALS
            with pytest.raises(streams.StorageError, match="No space"):
                store.channel("c").put(b"")
            assert store.channel("c").get() == ORIGINALS
        wait_until(lambda: list(store.channel("c").follow(timeout=0)) == ORIGINALS)
        assert store.channel("c").get() == ORIGINALS


def test_sync_is_not_promised_for_items_that_are_held_back(local):
    with pytest.raises(streams.Refused, match="choose one"):
        local.channel("c", sync=True, pickling=["jpeg"])
