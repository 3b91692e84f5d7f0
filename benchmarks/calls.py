"""The calls and commands that no other benchmark times. They have no peer; each is a median."""

import asyncio
import socket
import sys
import time
from contextlib import AsyncExitStack
from itertools import islice
from statistics import median

import uvloop

from benchmarks.bring_up import cameras_in_three_zones
from benchmarks.commands import command
from benchmarks.report import figure
from benchmarks.streams import FRAME, seconds, server
from benchmarks.support import CAMRIG, in_scratch, rig_of, run_parts, timed
from benchmarks.swank import SECRET, swank
from camrig import Unplug
from camrig.system import streams
from camrig.system.locations.client import Client
from camrig.system.polyphony import Queue
from camrig.system.streams import aio
from camrig.system.streams.video import Format
from camrig.system.swank import client as swank_client
from tests.support import wait_until
from tests.system.locations.servers import CENTRES, Site
from tests.system.streams.servers import Server

ONVIF = (
    '<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body>'
    '<GetProfiles xmlns="http://www.onvif.org/ver10/media/wsdl"/></Body></Envelope>'
)


def call(name, action, repeats=20):
    figure(f"  {name}", 1000 * median(seconds(action) for _ in range(repeats)), "ms")


async def awaited(name, action, repeats=200):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        await action()
        times.append(time.perf_counter() - began)
    figure(f"  {name}", 1000 * median(times), "ms")


def fetch(sock, request, body=""):
    with sock, sock.makefile("rb") as answer:
        sock.sendall(f"{request} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        assert b" 200 " in answer.read()[:20]


def on_a_rig(rig):
    host, camera = rig.host("server"), "boston-camera-1"
    call("status", rig.status)
    call("run", lambda: host.run(["true"], check=True))
    call("connect", lambda: host.connect(camera, 80).close())
    call("reachable", lambda: rig.reachable("server", camera))
    call("inject and heal", lambda: rig.inject(Unplug("pasadena-camera-1")).heal(), 5)
    call("a snapshot", lambda: fetch(host.connect(camera, 80), "GET /snapshot.jpg"))
    call("ONVIF", lambda: fetch(host.connect(camera, 80), "POST /onvif/media", ONVIF))
    door = host.forward(camera, 80)
    call(
        "a snapshot, forwarded", lambda: fetch(socket.create_connection(door), "GET /snapshot.jpg")
    )


def rigs(directory):
    for cameras in 3, 1000:
        print(f"Rig, with {cameras} cameras")
        with rig_of(cameras_in_three_zones(cameras)) as rig:
            on_a_rig(rig)


def swanks(directory):
    print("Swank, with 100 cameras")
    with rig_of(swank(100, {"bitrate": "320kbit"}, "--listen 0.0.0.0:8080")) as rig:
        host, camera = rig.host("server"), rig.camera("camera-1")
        key = swank_client.sign(*SECRET.values(), swank_client.Login("olga", operator=True))
        client = swank_client.Client("http://{}:{}".format(*host.forward("server", 8080)), key)
        call("Client.next", client.next)
        call("Client.status", client.status)
        for url in camera.http_url, camera.rtsp_url:
            probe = [CAMRIG, "system", "swank", "probe", url]
            call(f"probe, {url[:4]}", lambda probe=probe: host.run(probe, check=True), 3)
    command("system swank key ann", directory)


def minute_of_video(directory):
    source = "ffmpeg -f lavfi -i testsrc2=s=640x360:r=15:d=60 -g 30 -b:v 900k -preset ultrafast"
    timed(*source.split(), "-c:v", "libx264", path := directory / "minute.ts")
    return path.read_bytes()


def stores(directory):
    print("Streams, with 1000 channels; one has 200 MB, and one a minute of video")
    video = minute_of_video(directory)
    command("system swank detect minute.ts", directory, 3)
    with streams.open(directory / "data") as store:
        for number in range(998):
            store.channel(f"camera-{number}").put(FRAME)
        store.channel("long").put_many(streams.Item(n, FRAME) for n in range(1, 5001))
        piece = len(video) // 188 // 60 * 188
        for number, at in enumerate(range(0, len(video), piece), 1):
            store.channel("gate").put(video[at : at + piece], number * 10**9, mark=Format.MPEGTS)
    for words in "ls", "verify", "export gate --from oldest --to newest -o clip.mp4":
        command(f"system streams {words} --data data", directory, 1)
    with server(directory / "data") as (_, url, token), streams.open(url, token=token) as store:
        call("all of 200 MB", lambda: sum(1 for _ in store.channel("long").items()), 3)
        group = store.group("camera-1", "camera-2")
        call("a group of two", lambda: group.together(streams.OLDEST, streams.NOW))
        uvloop.run(through_asyncio(url, token))
        began = time.monotonic()
        copy = Server(
            directory / "copy", "--replicate", f"{url}/long", "--source-token-file", token
        )
        with copy.open() as copied:
            wait_until(lambda: copied.names() and copied.channel("long").info().count == 5000, 60)
        figure("  a replica's start, and its copy of 200 MB", time.monotonic() - began, "s")
        copy.kill()
    with streams.open(directory / "local") as store:
        for backend in "ring", "sqlite":
            channel = store.channel(backend, backend=backend)
            call(f"a put of 40 kB, {backend}", lambda c=channel: c.put(FRAME), 1000)
            call("  the first 150", lambda c=channel: list(islice(c.items(), 150)))


async def through_asyncio(url, token):
    async with aio.open(url, token=token) as store:
        channel = await store.channel("asyncio")
        await awaited("asyncio: a put of 40 kB", lambda: channel.put(FRAME), 1000)
        await awaited("asyncio: 150 of them", lambda: channel.get(limit=150), 20)


def queues(directory):
    for tasks in 1, 100_000:
        print(f"Polyphony, with {tasks:,} tasks")
        (directory / "tasks").write_text("noop\n" * tasks)
        for words in "put --file tasks", "status", "dead", "retry --all":
            command(f"system queue {words} --queue {tasks}.db", directory, 1)
        with Queue(str(directory / f"{tasks}.db")) as queue:
            call("Queue.put of one", lambda: queue.put(["noop"]))
            call("Queue.counts", queue.counts)


async def through_the_client(address):
    async with AsyncExitStack() as stack:
        guard, desk = [await stack.enter_async_context(Client(address)) for _ in range(2)]
        for client in guard, desk:
            await client.register(CENTRES[1])
        await desk.subscribe(guard.user)
        await guard.approve(desk.user)
        listening = asyncio.create_task(drain(guard.events()))
        await guard.polling.wait()
        await awaited("update", lambda: guard.update(CENTRES[1]), 1000)
        await awaited("fetch", lambda: desk.fetch(guard.user))
        await awaited("history of 1000 fixes", lambda: desk.history(guard.user), 20)
        await awaited("nearby", lambda: desk.nearby(CENTRES[1]))
        await awaited("tell", lambda: desk.tell(guard.user, "gate 3"))
        await awaited("an update that migrates", lambda: guard.update(CENTRES[2]), 1)
        await awaited("fetch of a visitor", lambda: desk.fetch(guard.user))
        listening.cancel()


async def drain(events):
    async for _ in events:
        pass


def locations(directory):
    print("Locations, with two zones")
    with Site(directory) as site:
        uvloop.run(through_the_client(site.two_zones()[0].address))


def main():
    run_parts([rigs, swanks, stores, queues, locations], sys.argv[1:], in_scratch)


if __name__ == "__main__":
    main()
