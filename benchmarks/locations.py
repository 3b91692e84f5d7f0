"""The location database beside Redis. Name parts to run only those: rate, crowd, notice, spare."""

import asyncio
import re
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from random import Random
from statistics import median

import psutil
import redis.asyncio
import uvloop

from benchmarks.report import figure, percentile
from benchmarks.support import rig_of, run_parts, scratch
from camrig.system.locations.client import Client
from camrig.system.service.serving import raise_descriptor_limit
from tests.support import wait_until
from tests.system.locations.servers import Site
from tests.system.locations.test_spares import start_pair, stream_leader
from tests.system.nats import running_nats

CLIENTS, SECONDS, ROUNDS = 50, 1, 5
PLACES = [(42.36 + n / 1e6, -71.09 - n / 1e6) for n in range(100)]


async def library_rate(updates):
    async def drive(update):
        count = 0
        while time.monotonic() < end:
            await update(PLACES[count % 100])
            count += 1
        return count

    end = time.monotonic() + SECONDS
    return sum(await asyncio.gather(*map(drive, updates))) / SECONDS


async def our_library(server):
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(Client(server.address)) for _ in range(CLIENTS)]
        for client in clients:
            await client.register(PLACES[0])
        return await library_rate([client.update for client in clients])


async def redis_library(port):
    async def updater(name):
        client = redis.asyncio.Redis(port=port, single_connection_client=True)
        await stack.enter_async_context(client)
        return lambda place: client.geoadd("users", (place[1], place[0], name))

    async with AsyncExitStack() as stack:
        return await library_rate([await updater(f"1-{n}") for n in range(CLIENTS)])


def bare_rate(scripts, good):
    """Each socket sends its next request when the last is answered."""
    poll, ends, count = select.epoll(), {}, 0
    for sock, requests in scripts:
        sock.settimeout(None)
        ends[sock.fileno()] = sock, requests
        poll.register(sock, select.EPOLLIN)
        sock.send(requests[0])
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        for descriptor, _ in poll.poll():
            sock, requests = ends[descriptor]
            assert sock.recv(256).endswith(good)
            count += 1
            sock.send(requests[count % 100])
    for sock, _ in scripts:  # or the next round would have two requests under way
        assert sock.recv(256).endswith(good)
    return count / SECONDS


def in_turns(*sides):
    """The median of each, over rounds in which they alternate."""
    return map(median, zip(*([side() for side in sides] for _ in range(ROUNDS)), strict=True))


def rate(site):
    server, port = site.serve(), site.port()
    options = f"--port {port} --bind 127.0.0.1 --appendonly yes --appendfsync everysec --save"
    command = ["redis-server", *options.split(), "", "--dir", site.directory]
    peer = site.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    site.callback(peer.terminate)
    wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)

    ours, theirs = in_turns(
        lambda: uvloop.run(our_library(server)), lambda: uvloop.run(redis_library(port))
    )
    figure("updates through our client", ours, "/s")
    figure("GEOADD through redis-py", theirs, "/s")
    figure("  ours over theirs", ours / theirs, "x", at_least=2)

    our_scripts, their_scripts = [], []
    for _ in range(CLIENTS):
        say = site.netcat(server)
        user, token, _ = say("newuser")
        say(f"login {user} {token.split()[1]}")
        our_scripts.append(
            (say.socket, [f"update user {user} [{a} {b}]\n".encode() for a, b in PLACES])
        )
        sock = site.enter_context(socket.create_connection(("127.0.0.1", port)))
        their_scripts.append(
            (sock, [f"GEOADD users {b} {a} {user}\r\n".encode() for a, b in PLACES])
        )
    ours, theirs = in_turns(
        lambda: bare_rate(our_scripts, b"SUCCESS\n"),
        lambda: bare_rate(their_scripts, (b":0\r\n", b":1\r\n")),
    )
    command = f"redis-benchmark -p {port} -c 50 -n 100000 -r 50 -q GEOADD users"
    command += " 71.__rand_int__ 42.__rand_int__ __rand_int__"
    report = subprocess.check_output(command.split(), text=True)
    in_c = float(re.search(r"([\d.]+) requests per second", report)[1])
    figure("updates on bare sockets", ours, "/s")
    figure("GEOADD on bare sockets", theirs, "/s")
    figure("GEOADD from redis-benchmark", in_c, "/s")
    figure("  ours over the faster", ours / max(theirs, in_c), "x", at_least=0.5)


def pour(say, lines):
    for start in range(0, len(lines), 5000):
        say.send("\n".join(chunk := lines[start : start + 5000]))
        left = len(chunk)
        while left:
            left -= (data := say.socket.recv(1 << 20)).count(b"U")  # one in each SUCCESS
            assert b"F" not in data


def crowd(site, users=1_000_000, pollers=10_000):
    """Everybody is in one city, which is the hard case for `nearby`."""
    raise_descriptor_limit()
    server, random = site.serve("--open"), Random(1)
    say = site.netcat(server)

    def place():
        return f"[{random.gauss(42.36, 0.1):.6f} {random.gauss(-71.09, 0.1):.6f}]"

    pour(say, ["newuser"] * users)
    pour(say, [f'update user "1-{n}" {place()}' for n in range(1, users + 1)])
    pour(say, [f'subscribe "1-{n % pollers + 1}" "1-{n}"' for n in range(1, 10 * pollers)])
    for n in range(1, pollers + 1):
        assert site.netcat(server)(f'poll "1-{n}"') == ["SUCCESS"]
    memory = psutil.Process(server.process.pid).memory_info().rss
    figure("a million users and 10,000 polling", memory / 1e6, "MB", at_most=1000)
    for metres in (100, 5000, 20_000_000):
        waits = []
        for _ in range(300):
            began = time.perf_counter()
            say(f"nearby {place()} {metres}")
            waits.append(1000 * (time.perf_counter() - began))
        figure(f"nearby within {metres:,} m, median", percentile(waits, 0.5), "ms")
        figure("  p99", percentile(waits, 0.99), "ms", at_most=5)
    server.kill()
    began = time.monotonic()
    server.start().wait()
    figure("restart with a million users", time.monotonic() - began, "s")


def notice(site, delay=45):
    zones = site.directory / "zones.toml"
    entry = '[[zone]]\nid = {0}\nat = [0, {0}]\nservers = ["db-{0}:7400"]\n'
    zones.write_text(entry.format(1) + entry.format(2))

    def zone(n):
        serve = f"camrig system locations serve --open --listen 0.0.0.0:7400 --zone {n}"
        process = {"command": f"{serve} --zones {zones}", "ready": {"log": "linked"}}
        return {"hosts": {f"db-{n}": {"run": {"db": process}}, f"phone-{n}": {}}}

    scenario = {"directory": site.directory, "zones": {"near": zone(1), "far": zone(2)}}
    links = [{"between": ["near", "far"], "delay": f"{delay}ms"}]
    with rig_of(scenario | {"links": links}) as rig:
        near, far = (rig.host(f"phone-{n}").connect(f"db-{n}", 7400) for n in (1, 2))
        replies, notices = near.makefile(), far.makefile()
        near.sendall(b'newuser\nsubscribe "2-1" "1-1"\n')
        far.sendall(b'newuser\npoll "2-1"\n')
        assert [file.readline() for file in (replies, notices) * 3][2:] == ["SUCCESS\n"] * 4
        waits = []
        for _ in range(200):
            began = time.perf_counter()
            near.sendall(b'update user "1-1" [1 2]\n')
            assert notices.readline().startswith("newlocation")
            waits.append(1000 * (time.perf_counter() - began) - delay)
    figure(f"notification beyond a {delay} ms link, p99", percentile(waits, 0.99), "ms", at_most=20)


def spare(site):
    async def take_turns(cluster, pair):
        async with Client([server.address for server in pair], patience=60) as guard:

            async def outage(what, limit):
                began = time.monotonic()
                await guard.update(PLACES[0])
                figure(f"first update after {what}", time.monotonic() - began, "s", at_most=limit)

            await guard.register(PLACES[0])
            await guard.update(PLACES[0])
            pair[0].kill()
            await outage("the active server is killed", 5)
            pair[0].start().wait("standing by")
            pair[1].process.send_signal(signal.SIGSTOP)
            await outage("the active server hangs", 5)
            pair[1].process.send_signal(signal.SIGCONT)
            pair[1].wait("stepping down")
            figure("updates through our client, on NATS", await our_library(pair[0]), "/s")
            cluster.kill(await stream_leader(cluster))
            pair[0].kill()
            await outage("it and the NATS leader are killed", 20)

    with running_nats(site.directory, 3) as cluster:
        uvloop.run(take_turns(cluster, start_pair(site, cluster)))


def on_a_site(part):
    with scratch() as directory, Site(directory) as site:
        part(site)


def main():
    run_parts([rate, crowd, notice, spare], sys.argv[1:], on_a_site)


if __name__ == "__main__":
    main()
