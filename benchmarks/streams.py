"""Streams beside Redis Streams, and by itself on large stores.

`python -m benchmarks.streams PART...` runs only those that it names.
"""

import json
import os
import random
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from statistics import median

import av
import psutil
import redis
from ruamel.yaml import YAML

from benchmarks.report import figure, percentile
from benchmarks.support import CAMRIG, in_scratch, run_parts, write_scenario
from camrig.system import streams
from camrig.system.streams import Item, requests, wire

FRAME = os.urandom(40_000)
FPS = 15
PES_START = b"\0\0\1\xe0"  # of video in MPEG-TS; H.264 itself cannot have these bytes
START_MS = 1_700_000_000_000


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def server(data):
    """Its process, URL and token."""
    with running(CAMRIG, "system", "streams", "serve", "--data", data, "--listen", ":0") as process:
        url = re.search(r"tcp://[\d.:]+", process.stderr.readline().decode())[0]
        yield psutil.Process(process.pid), url, data / "token"


@contextmanager
def redis_client(directory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--bind 127.0.0.1 --port {port} --appendonly yes --appendfsync everysec"
    # Rewriting its file in the background would only slow Redis down.
    calm = ["--save", "", "--auto-aof-rewrite-percentage", "0"]
    with running("redis-server", *options.split(), *calm, "--dir", directory):
        time.sleep(0.5)
        yield redis.Redis("127.0.0.1", port)


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def beside_redis(directory):
    """Both hand each item to the kernel before answering, and sync once a second."""
    count, rounds, window = 1500, 7, 10 * FPS
    with (
        redis_client(directory) as peer,
        server(directory / "data") as (_, url, token),
        streams.open(url, token=token) as store,
    ):
        channel = store.channel("c")

        def milliseconds(n):
            return START_MS + n * 1000 // FPS

        def add(to, n):
            to.xadd("c", {"d": FRAME}, id=f"{milliseconds(n)}-0")

        def our_puts(numbers):
            for n in numbers:
                channel.put(FRAME, milliseconds(n) * 10**6)

        def their_puts(numbers):
            for n in numbers:
                add(peer, n)

        def our_batches(numbers):
            channel.put_many(Item(milliseconds(n) * 10**6, FRAME) for n in numbers)

        def their_batches(numbers):
            pipeline = peer.pipeline(transaction=False)
            for n in numbers:
                add(pipeline, n)
                if len(pipeline) == 25:
                    pipeline.execute()

        def our_reads(firsts):
            for n in firsts:
                found = channel.get(milliseconds(n) * 10**6, milliseconds(n + window) * 10**6)
                assert len(found) == window

        def their_reads(firsts):
            for n in firsts:
                assert (
                    len(peer.xrange("c", milliseconds(n), milliseconds(n + window) - 1)) == window
                )

        def compare(name, ours, theirs, inputs, items):
            pairs = [(seconds(ours, given), seconds(theirs, given)) for given in inputs]
            mine, other = (items / median(side) for side in zip(*pairs, strict=True))
            figure(f"{name}: Streams", mine, "items/s")
            figure(f"{name}: Redis", other, "items/s")
            figure(f"{name}: ratio", mine / other, "x", at_least=2)

        spans = [range(n * count, (n + 1) * count) for n in range(2 * rounds)]
        compare("40 kB puts", our_puts, their_puts, spans[:rounds], count)
        compare("40 kB puts, 25 a call", our_batches, their_batches, spans[rounds:], count)
        last = spans[-1].stop - window
        compare("the last 10 s", our_reads, their_reads, [[last] * 20] * 25, 20 * window)
        rng = random.Random(1)
        old = [[rng.randrange(last // 2) for _ in range(20)] for _ in range(25)]
        compare("an old 10 s", our_reads, their_reads, old, 20 * window)


def small(directory):
    count, data = 200_000, bytes(128)
    with streams.open(directory) as store:
        put = store.channel("c").put
        took = seconds(lambda: [put(data) for _ in range(count)])
    figure("a 128-byte put, in-process", took / count * 1e6, "µs", at_most=10)
    size = sum(path.stat().st_size for path in directory.glob("channels/c/*"))
    figure("its overhead on disk", size / count - len(data), "bytes", at_most=24)
    sent = wire.encode_request(requests.Put("", [Item(time.time_ns(), data)]))
    figure("its overhead on the wire", len(b"".join(sent)) - len(data), "bytes", at_most=24)


def history(directory):
    """The queries alternate between the two stores, so that both meet the same machine."""
    step, rng, took = 10**6, random.Random(1), {10**6: [], 10**7: []}
    for count in took:
        with streams.open(directory / str(count)) as store:
            store.channel("c").put_many(Item(n * step, b"sixteen bytes...") for n in range(count))
        began = time.perf_counter()
        with streams.open(directory / str(count), readonly=True) as store:
            assert store.channel("c").info().count == count
        figure(f"opening {count:,} items", (time.perf_counter() - began) * 1000, "ms")
    with ExitStack() as stack:
        channels = {}
        for count in took:
            _, url, token = stack.enter_context(server(directory / str(count)))
            channels[count] = stack.enter_context(streams.open(url, token=token)).channel("c")
        for _ in range(5000):
            for count, channel in channels.items():
                moment = rng.randrange(count) * step
                began = time.perf_counter()
                item = channel.get_one(moment)
                took[count].append((time.perf_counter() - began) * 1000)
                assert item.timestamp == moment
    for count, times in took.items():
        figure(f"one old item among {count:,}: median", median(times), "ms")
        figure(f"one old item among {count:,}: p99", percentile(times, 0.99), "ms", at_most=2)


def cameras(directory):
    """As Swank records: 40 kB a second from each of 1000 cameras, through one `Writer`."""
    warm, measured = 5, 15
    with server(directory / "data") as (process, url, token):
        with streams.Writer(url, token=token, max_age="7d") as writer:
            began = time.monotonic()
            for tick in range((warm + measured) * 100):
                if tick == warm * 100:
                    before = sum(process.cpu_times()[:2]), time.process_time()
                time.sleep(max(began + tick / 100 - time.monotonic(), 0))
                for camera in range(tick % 100, 1000, 100):
                    writer.put(f"camera-{camera}", FRAME)
        theirs, ours = sum(process.cpu_times()[:2]) - before[0], time.process_time() - before[1]
        figure("1000 cameras, 40 MB/s: the server", theirs / measured, "cores", at_most=1 / 3)
        figure("1000 cameras: its memory", process.memory_info().rss / 1e6, "MB", at_most=500)
        figure("1000 cameras: the writer", ours / measured, "cores")
        figure(
            "1000 cameras: not stored", (warm + measured) * 1000 - writer.stored, "items", at_most=0
        )


def unexported(host):
    """How many more frames the channels hold than their clips. Each is one PES packet."""
    missing = 0
    with streams.open(host / "data", readonly=True) as store:
        for name in store.names():
            missing += b"".join(item.data for item in store.channel(name).get()).count(PES_START)
            with av.open(host / f"clips/{name}.mp4") as clip:
                missing -= clip.streams.video[0].frames
    return missing


def swank(directory):
    """The bundled scenario, with 1000 cameras and no faults."""
    bundled = files("camrig.bench.suites.streams") / "streams.yaml"
    scenario = YAML(typ="safe").load(bundled.read_text())
    cameras = {"gate": {"count": 1000, "video": {"bitrate": "320kbit"}}}
    scenario["zones"]["boston"]["cameras"] = cameras
    scenario |= {"duration": "20s", "faults": [], "checks": scenario["checks"][:1]}
    path, out = write_scenario(directory / "full.yaml", scenario), directory / "run"
    channels = out / "hosts/store/data/channels"

    def stored():
        return sum(log.stat().st_size for log in channels.glob("*/*.log"))

    with subprocess.Popen([CAMRIG, "run", path, "--out", out], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and len(list(channels.glob("*"))) < 1000:
            time.sleep(0.5)
        time.sleep(2)
        children = psutil.Process(run.pid).children(recursive=True)
        (*_, process) = (p for p in children if "streams serve" in " ".join(p.cmdline()))
        before, began = stored(), time.monotonic()
        cores = process.cpu_percent(8) / 100
        rate = (stored() - before) / (time.monotonic() - began) / 1e6
        figure("Swank's 1000 cameras: recorded", rate, "MB/s")
        figure("Swank's 1000 cameras: the server", cores, "cores", at_most=1 / 3)
        figure(
            "Swank's 1000 cameras: its memory", process.memory_info().rss / 1e6, "MB", at_most=500
        )
    (audit,) = json.loads((out / "result.json").read_text())["checks"]
    print(f"the audit of their exported clips: {audit['verdict']}: {audit['detail']}")
    # The audit tolerates short gaps, since a recorder's start and stop are gaps too.
    lost = int(re.search(r"(\d+) frames? \(.*?\) lost mid-run", audit["detail"])[1])
    figure("Swank's 1000 cameras: lost mid-run", lost, "frames", at_most=0)
    left_out = unexported(out / "hosts/store")
    figure("Swank's 1000 cameras: stored, but in no clip", left_out, "frames", at_most=0)
    figure("Swank's 1000 cameras: audits not passed", int(audit["verdict"] != "pass"), at_most=0)


def main():
    run_parts([beside_redis, small, history, cameras, swank], sys.argv[1:], in_scratch)


if __name__ == "__main__":
    main()
