import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest

from camrig.system import streams
from camrig.system.streams import Item
from camrig.system.streams.directory import Directory
from tests.support import require, wait_until
from tests.system.streams.servers import cli

ITEMS = [Item(n, b"item %04d " % n * 10) for n in range(1000)]


@pytest.fixture
def log(tmp_path):
    with streams.open(tmp_path) as store:
        store.channel("c").put_many(ITEMS)
    (path,) = tmp_path.rglob("*.log")
    return path


def contents(path):
    with streams.open(path) as store:
        return store.channel("c").get()


@pytest.mark.parametrize("backend", ["ring", "sqlite"])
def test_acknowledged_puts_survive_kill(serve, backend):
    server, acknowledged, rng = serve("--backend", backend), [], random.Random(1)
    for _ in range(3):
        with server.open() as store:
            channel = store.channel("c")
            channel.put(b"first")
            killer = threading.Timer(rng.uniform(0.02, 0.15), server.kill)
            killer.start()
            try:
                while True:
                    data = rng.randbytes(rng.choice([10, 40_000]))
                    acknowledged.append(Item(channel.put(data), data))
            except streams.Unreachable:
                killer.join()
        server.start()
    with server.open() as store:
        assert acknowledged
        assert set(acknowledged) <= set(store.channel("c").get())
        assert store.channel("c").verify().damage == []


@pytest.mark.parametrize("tail", [b"", bytes(5000), b"\xc5\x9agarbage" * 30])
@pytest.mark.parametrize("cut", [1, 50, 118])
def test_a_torn_tail_is_cut_off(tmp_path, log, cut, tail):
    log.write_bytes(log.read_bytes()[:-cut] + tail)
    with streams.open(tmp_path) as store:
        store.channel("c").put(b"next", 5000)
        assert store.channel("c").verify().damage == []
    assert contents(tmp_path) == [*ITEMS[:-1], Item(5000, b"next")]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("offset", [-19, -15, -12, -5, -1, 30])
def test_damage_costs_only_its_item(tmp_path, log, offset, indexed):
    data = bytearray(log.read_bytes())
    data[data.index(ITEMS[500].data) + offset] ^= 0x55
    log.write_bytes(data)
    if not indexed:
        next(tmp_path.rglob("*.idx")).unlink()
    with pytest.warns(streams.DamageWarning, match="cost 1 of"):
        found = contents(tmp_path)
    assert found == [*ITEMS[:500], Item(501, ITEMS[501].data, streams.GAP), *ITEMS[502:]]


@pytest.mark.parametrize("backend", ["ring", "sqlite"])
def test_the_item_after_damage_is_marked_even_in_the_next_block(tmp_path, backend):
    with streams.open(tmp_path) as store:
        store.channel("c", backend=backend).put_many(ITEMS)
    path = max(tmp_path.glob("channels/c/*"), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes().replace(b"item 0127", b"item 9999"))
    expected = [*ITEMS[:127], Item(128, ITEMS[128].data, streams.GAP), *ITEMS[129:]]
    with pytest.warns(streams.DamageWarning), streams.open(tmp_path) as store:
        assert store.channel("c").get() == list(store.channel("c").follow(timeout=0)) == expected


def test_a_channel_that_cannot_be_opened_keeps_no_other_from_being_synced(tmp_path, log):
    log.with_name("channel.json").unlink()
    log.with_name("draft.json").write_text('{"format": 2}')
    with streams.open(tmp_path) as store:
        store.channel("d").put(b"")
        wait_until((tmp_path / "channels/d/channel.json").exists)
        assert store.names() == ["c", "d"]


def test_syncing_outlives_a_failure_to_list_the_channels(tmp_path, monkeypatch):
    def no_descriptors(_):
        raise OSError("too many open files")

    monkeypatch.setattr(Directory, "names", no_descriptors)
    with streams.open(tmp_path) as store:
        store.channel("c").put(b"")
        wait_until(lambda: list(tmp_path.rglob("channel.json")), what="a round of syncing")


def test_a_damaged_index_costs_nothing(tmp_path, log):
    next(tmp_path.rglob("*.idx")).write_bytes(b"rubbish")
    assert contents(tmp_path) == ITEMS


@pytest.mark.parametrize("backend", ["ring", "sqlite"])
def test_verify_reports_damage(tmp_path, backend):
    with streams.open(tmp_path) as store:
        store.channel("c", backend=backend).put_many(ITEMS)
    assert cli("verify", "--data", tmp_path).returncode == 0
    path = max(tmp_path.glob("channels/c/*"), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes().replace(b"item 0500", b"item 9999"))
    done = cli("verify", "--data", tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "c: 999 items are sound")


FILL = """
import os, sys
from camrig.system import streams
with streams.open(sys.argv[1]) as store:
    channel, stored = store.channel("c", backend=sys.argv[2]), []
    with open(sys.argv[1] + "/ballast", "wb") as ballast:
        ballast.write(bytes(500_000))
    try:
        while True:
            stored.append(channel.put(bytes(30_000)))
    except streams.StorageError as error:
        print(error)
with streams.open(sys.argv[1]) as store:
    channel = store.channel("c")
    assert stored and [item.timestamp for item in channel.get()] == stored
    os.unlink(sys.argv[1] + "/ballast")
    channel.put(b"again")
    assert (channel.verify().sound, channel.verify().damage) == (len(stored) + 1, [])
"""


@pytest.mark.parametrize("backend", ["ring", "sqlite"])
def test_a_full_disk_harms_nothing(tmp_path, backend):
    script = 'mount -t tmpfs -o size=2m none "$1" && exec "$0" -c "$3" "$1" "$2"'
    command = [require("unshare"), "-rm", "sh", "-c", script, sys.executable, tmp_path, backend]
    done = subprocess.run([*command, FILL], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "No space left" in done.stdout or "disk is full" in done.stdout


def test_one_writer_and_any_readers(tmp_path):
    with streams.open(tmp_path) as store, streams.open(tmp_path, readonly=True) as reader:
        with pytest.raises(streams.Locked):
            streams.open(tmp_path)
        channel = store.channel("c", max_size="1MB")
        writer = threading.Thread(target=lambda: [channel.put(i.data, i.timestamp) for i in ITEMS])
        writer.start()
        assert list(reader.channel("c").items(0, 999, timeout=20)) == ITEMS[:999]
        writer.join()
        with pytest.raises(streams.Refused, match="read-only"):
            reader.channel("c").put(b"")


def test_a_newer_format_is_left_alone(tmp_path, log):
    path = log.with_name("channel.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(streams.StorageError, match="format 2"):
        contents(tmp_path)


def test_opening_after_a_crash_reads_only_the_tail(tmp_path):
    with streams.open(tmp_path / "live") as store:
        store.channel("c").put_many([bytes(40_000)] * 500)
        store.channel("c").sync()
        shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    before = psutil.Process().io_counters().read_chars
    with streams.open(tmp_path / "crashed") as store:
        assert store.channel("c").info().count == 500
    assert psutil.Process().io_counters().read_chars - before < 2_000_000


def test_puts_reach_the_disk_unasked_or_at_once(local, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fdatasync", lambda _: synced.append(threading.current_thread()))
    local.channel("lazy").put(b"", time.time_ns())
    wait_until(lambda: synced)
    assert threading.current_thread() not in synced
    local.channel("eager", sync=True).put(b"")
    assert threading.current_thread() in synced


def test_overhead_on_disk(tmp_path, log):
    stored = sum(path.stat().st_size for path in log.parent.iterdir())
    assert stored - sum(len(item.data) for item in ITEMS) <= 24 * len(ITEMS)


def test_making_a_channel_does_not_wait_for_the_disk(local, tmp_path, monkeypatch):
    waited, fsync = [], os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda file: (waited.append(threading.current_thread()), fsync(file))
    )
    local.channel("c").put(b"")
    assert threading.current_thread() not in waited
    wait_until(lambda: (tmp_path / "data/channels/c/channel.json").exists())
    local.channel("d").sync()
    assert os.listdir(tmp_path / "data/channels/d") == ["channel.json"]


@pytest.mark.parametrize("whole", [True, False])
def test_a_crash_before_a_new_channel_is_synced(tmp_path, log, whole):
    draft = log.with_name("channel.json").rename(log.with_name("draft.json"))
    if not whole:
        draft.write_bytes(b"")
    with streams.open(tmp_path) as store:
        assert store.names() == ["c"] * whole
        assert store.channel("c").get() == ITEMS
    assert log.with_name("channel.json").exists()


def test_sync_reports_a_background_failure_that_has_passed(local, monkeypatch):
    rounds = []

    def fail_once(_):
        rounds.append(None)
        if len(rounds) == 1:
            raise OSError("write-back failed")

    monkeypatch.setattr(os, "fdatasync", fail_once)
    local.channel("c").put(b"")
    wait_until(lambda: len(rounds) > 1, 20)
    with pytest.raises(streams.StorageError, match="write-back failed"):
        local.channel("c").sync()
    local.channel("c").sync()


def test_a_log_that_was_cut_between_items_is_not_passed_over(tmp_path, log, caplog):
    data = log.read_bytes()
    log.write_bytes(data[: data.index(ITEMS[599].data) + len(ITEMS[599].data)])
    assert contents(tmp_path) == ITEMS[:600]
    assert "lost 400 items" in caplog.text


def test_items_that_expire_on_arrival_are_not_passed_over(local, caplog):
    local.channel("c", max_age="7d").put(b"", int(time.time()))  # seconds, by mistake
    assert "past its max_age already, as of 1970" in caplog.text


def test_a_directory_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(streams.StorageError, match="cannot keep streams"):
        streams.open(tmp_path / "file/data")
