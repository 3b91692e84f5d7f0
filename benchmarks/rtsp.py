"""RTSP cameras at 900 kbit/s, beside MediaMTX serving the same video from a host of a rig."""

import json
import subprocess
import sys

import psutil

from benchmarks.report import figure
from benchmarks.streaming import cost, measure
from benchmarks.support import HERE, rig_of, settle
from camrig.emulator import inventory
from tests.support import require, wait_until

BESIDE = 200  # streams in the comparison; a thousand would take MediaMTX both cores

TRANSPORTS = ("tcp", "udp")


def site(count):
    hosts = {name: {"nic": {"rate": "2gbit", "buffer": "8MB"}} for name in ("server", "peer")}
    cameras = {"camera": {"count": count, "video": {"bitrate": "900kbit"}}}
    return {"zones": {"site": {"cameras": cameras, "hosts": hosts}}}


def start_sink(rig, transport, urls):
    command = [sys.executable, "-P", HERE / "rtsp_sink.py", transport, *urls]
    sink = rig.host("server").start(command, stdout=subprocess.PIPE)
    if not sink.stdout.readline():
        raise SystemExit("the streams did not start")
    return sink


def ours(count, transport):
    """Prints the figures, and returns the cores that a camera takes."""
    settle()
    with rig_of(site(count)) as rig:
        start_sink(rig, transport, map(inventory.rtsp_url, rig.plan.cameras))
        start, end, rate = measure(rig)
        figure(f"{count} RTSP cameras over {transport}", rate, "Mbit/s", at_least=0.9 * count)
        return cost(rig, start, end, cores=0.5, megabytes=300) / count


def mediamtx():
    """Prints the figures, and returns by transport the cores that a stream takes."""
    program, costs = require("mediamtx"), {}
    settle()
    with rig_of(site(1)) as rig:
        peer, url = rig.host("peer"), rig.camera("camera-1").http_url
        peer.run(f"ffmpeg -analyzeduration 500000 -i {url} -t 4 -c copy clip.mp4", check=True)
        path = {"alwaysAvailable": True, "alwaysAvailableFile": "clip.mp4"}
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False)
        settings |= {"logLevel": "warn", "paths": {f"c{n}": path for n in range(BESIDE)}}
        (peer.directory / "mediamtx.yml").write_text(json.dumps(settings))
        peer.start([program])
        wait_until(lambda: "8554" in peer.run("ss -ltn").stdout)
        (process,) = (it for it in psutil.Process().children(True) if it.name() == "mediamtx")
        urls = [f"rtsp://{peer.address}:8554/c{n}" for n in range(BESIDE)]
        for transport in TRANSPORTS:
            sink = start_sink(rig, transport, urls)
            process.cpu_percent()
            rate = measure(rig)[2]
            cores = process.cpu_percent() / 100
            sink.kill()
            figure(f"MediaMTX, {BESIDE} streams over {transport}", rate, "Mbit/s")
            figure("  its process", cores, "cores")
            costs[transport] = cores / BESIDE
    return costs


def main():
    for transport in TRANSPORTS:
        ours(1000, transport)
    for transport, theirs in mediamtx().items():
        share = ours(BESIDE, transport) / theirs
        figure(f"CPU for a camera over {transport}, as a share of MediaMTX's", share, at_most=0.25)


if __name__ == "__main__":
    main()
