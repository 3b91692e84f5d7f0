import asyncio
import json
import random
import signal
import socket

import pytest

from camrig.system import streams
from camrig.system.service.frames import frame
from camrig.system.streams import GAP, Item, Writer
from tests.support import wait_until
from tests.system.streams.servers import cli


def test_it_wants_its_token(server, monkeypatch):
    monkeypatch.delenv("CAMRIG_STREAMS_TOKEN", raising=False)
    for token, hint in [(None, "missing"), ("guess", "wrong")]:
        with streams.open(server.url, token=token) as store, pytest.raises(streams.Denied) as no:
            store.names()
        assert hint in str(no.value)
    token = server.token.read_text().strip()
    with streams.open(server.url.replace("//", f"//{token}@")) as store:
        assert store.names() == []
    monkeypatch.setenv("CAMRIG_STREAMS_TOKEN", token)
    assert cli("ls", "--store", server.url).returncode == 0


@pytest.mark.parametrize("junk", [b"GET / HTTP/1.0\r\n\r\n", frame(b"\xc1"), frame(b"\x90")])
def test_junk_ends_only_its_own_connection(server, remote, junk):
    with socket.create_connection(("127.0.0.1", server.port), 20) as sock:
        sock.sendall(junk)
        assert b"not a request" in sock.recv(1000)
    assert remote.names() == []


def test_large_items(remote):
    items = [Item(n, random.Random(n).randbytes(9_000_000)) for n in range(2)]
    remote.channel("c").put_many(items)
    assert remote.channel("c").get() == items


def test_a_client_outlives_a_pause_and_a_restart(serve):
    server = serve()
    with server.open(timeout=0.2) as impatient, server.open() as store:
        channel = store.channel("c")
        channel.put(b"", 1)
        server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(streams.Unreachable):
            impatient.names()
        server.process.send_signal(signal.SIGCONT)
        server.process.terminate()
        assert server.process.wait(20) == 0
        server.start()
        channel.put(b"", 2)
        second = cli("serve", "--data", server.data, "--listen", ":0")
        assert (second.returncode, "has a writer" in second.stderr) == (2, True)
        (listed,) = json.loads(cli("ls", "--data", server.data, "--json").stdout)
        assert (listed["count"], listed["oldest"], listed["newest"]) == (2, 1, 2)


def test_a_writer_rides_out_a_dead_server(serve):
    server = serve()
    with Writer(server.url, token=server.token, buffer=50_000, max_size="1GB") as writer:
        server.process.send_signal(signal.SIGSTOP)
        taken = [n for n in range(100) if writer.put(f"c{n % 2}", bytes(1000), n)]
        assert 0 < writer.dropped == 100 - len(taken)
        server.kill()
        wait_until(lambda: writer.error)
        server.start()
        assert writer.flush(20)
        writer.put("c0", b"after", 200)
        writer.put("c0", bytes(1000), 0)  # as if an acknowledgement had been lost
        writer.put("c1", b"too late", streams.FOREVER - 1)
    assert "2262" in writer.error
    with server.open() as store:
        expected = [Item(n, bytes(1000)) for n in taken[::2]]
        assert store.channel("c0", max_size="1GB").get() == [*expected, Item(200, b"after", GAP)]


SLOW_EXIT = """
import atexit, sys, time
atexit.register(time.sleep, 60)
atexit.register(print, "exiting", file=sys.stderr)
"""


def test_a_writer_loses_nothing_to_a_server_that_is_shutting_down(serve, tmp_path, monkeypatch):
    (tmp_path / "slow_exit.py").write_text(SLOW_EXIT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    server = serve("--plugin", "slow_exit")
    with Writer(server.url, token=server.token) as writer:
        writer.put("c", b"before", 1)
        assert writer.flush(30)
        server.process.terminate()
        wait_until(lambda: "exiting" in server.log.read_text(), 30)
        writer.put("c", b"meanwhile", 2)
        assert "closed" in wait_until(lambda: writer.error, 30)
        server.kill()
        server.start()
        assert writer.flush(30)
    with server.open() as store:
        assert store.channel("c").get() == [Item(1, b"before"), Item(2, b"meanwhile")]


def test_a_writer_outlives_any_error_of_a_store_in_its_own_process(tmp_path, monkeypatch):
    monkeypatch.setitem(streams.BACKENDS, "own", lambda place: 1 / 0)
    with Writer(tmp_path, backend="own") as writer:
        writer.put("c", b"")
        assert "division" in wait_until(lambda: writer.error)
        streams.BACKENDS["own"] = streams.BACKENDS["ring"]
    assert (writer.stored, writer.dropped) == (1, 0)


def test_long_pages_arrive_whole_in_asyncio(server, remote):
    items = [Item(n // 3, random.Random(n).randbytes(100_000)) for n in range(100)]
    remote.channel("c").put_many(items)

    async def read():
        async with streams.aio.open(server.url, token=server.token) as store:
            return await (await store.channel("c")).get()

    assert asyncio.run(read()) == remote.channel("c").get() == items


def test_a_read_only_client_changes_nothing(server, remote):
    remote.channel("c").put(b"", 1)
    with server.open(readonly=True) as store:
        channel = store.channel("c")
        for change in (lambda: store.channel("typo"), lambda: channel.put(b""), channel.delete):
            with pytest.raises(streams.Refused):
                change()
        assert (store.names(), channel.get()) == (["c"], [Item(1, b"")])


def test_odd_arguments(store):
    channel = store.channel("c")
    channel.put(b"", 1)
    assert len(channel.get(streams.NOW - 10**30, streams.NOW + 10**30)) == 1
    for call in (lambda: channel.put(b"", mark="1"), lambda: channel.get(limit=1.5)):
        with pytest.raises(streams.Refused):
            call()
