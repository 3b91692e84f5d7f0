import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from camrig.system import streams
from camrig.system.streams import Item, Writer, links
from camrig.system.streams import writer as writer_module
from camrig.system.streams.spool import Spool
from tests.support import wait_until

PRODUCER = """
import sys
from camrig.system.streams import Writer
writer = Writer(sys.argv[1], token=sys.argv[2], spool=sys.argv[3])
for line in sys.stdin:
    writer.put("c", line.encode(), int(line.split()[0]))
"""
ENTRIES = [("c", Item(n, b"item %d" % n)) for n in (1, 2, 3)]


@pytest.mark.parametrize("trouble", [signal.SIGKILL, signal.SIGSTOP])
def test_a_backlog_outlasts_two_writers_that_are_killed(serve, tmp_path, trouble):
    server, spool = serve(), tmp_path / "spool"
    server.process.send_signal(trouble)
    lines = [b"%d of the backlog\n" % n for n in (1, 2)]
    command = [sys.executable, "-c", PRODUCER, server.url, server.token.read_text(), spool]
    for line in lines:
        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as producer:
            producer.stdin.write(line)
            wait_until(lambda line=line: spool.exists() and line in spool.read_bytes(), 30)
            producer.kill()
    server.kill()
    server.start()
    with Writer(server.url, token=server.token, spool=spool) as writer:
        with pytest.raises(streams.Locked):
            Writer(server.url, spool=spool)
        assert writer.flush(30)
        wait_until(lambda: not spool.stat().st_size)
    with server.open() as store:
        assert [item.data for item in store.channel("c").get()] == lines


def test_what_closing_leaves_unsent_is_spooled(serve, tmp_path):
    (server := serve()).kill()
    writer = Writer(server.url, spool=tmp_path / "spool")
    writer.put("c", b"item 1", 1)
    assert not writer.close(0)
    assert list(Spool(tmp_path / "spool").left()) == ENTRIES[:1]


def test_a_write_that_was_cut_anywhere_costs_only_its_own_items(tmp_path):
    kept = []
    for length in range(100):
        (spool := Spool(path := tmp_path / str(length))).replace(ENTRIES[:2])
        spool.close()
        os.truncate(path, length)  # past its end, that adds zeros
        kept.append(len(list((spool := Spool(path)).left())))
        spool.add(kept[-1], ENTRIES[2:])
        spool.close()
        assert list(Spool(path).left()) == ENTRIES[: kept[-1]] + ENTRIES[2:]
    assert kept == sorted(kept)
    assert set(kept) == {0, 1, 2}


def test_another_file_is_left_alone(tmp_path):
    (path := tmp_path / "notes").write_text("not a spool at all")
    with pytest.raises(streams.Refused, match="move it away"):
        Writer("tcp://127.0.0.1:1", spool=path)
    assert path.read_text() == "not a spool at all"


def test_a_slow_stores_backlog_is_spooled_without_what_it_has_taken(tmp_path, monkeypatch):
    """Each batch is one item, and the store takes 50 a second, up to the fortieth."""

    def call(_, request):
        while writer.stored == 40 and not done:
            time.sleep(0.01)
        time.sleep(0.02)
        return {}

    def unsent():
        (copy := tmp_path / "copy").write_bytes((tmp_path / "spool").read_bytes())
        with closing(Spool(copy)) as spool:
            return [item.timestamp for _, item in spool.left()]

    done = False
    monkeypatch.setattr(links.Remote, "call", call)
    monkeypatch.setattr(writer_module, "BATCH", 1)
    with Writer("tcp://127.0.0.1:1", spool=tmp_path / "spool") as writer:
        for n in range(60):
            writer.put("c", b"x", n)
        wait_until(lambda: unsent() == list(range(40, 60)), 30)
        done = True
    assert not unsent()


def test_a_write_that_fails_gives_its_space_back(tmp_path):
    def filling():
        yield from ENTRIES
        raise OSError("no space left")

    (spool := Spool(tmp_path / "spool")).replace(ENTRIES[:1])
    with pytest.raises(OSError, match="no space"):
        spool.replace(filling())
    assert (spool.left(), (tmp_path / "spool.new").stat().st_size) == (ENTRIES[:1], 0)
