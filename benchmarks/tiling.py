"""Harmonic beside libvips's own `dzsave`. Arguments pick parts: small, huge."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from statistics import median

import numpy as np
import psutil
import pyvips

from benchmarks.report import figure
from benchmarks.support import CAMRIG, HERE, in_scratch, run_parts, timed

IMAGES, HUGE = 1000, 16384
PEERS = {
    "the wheel's libvips": {},
    "the wheel's on one thread": {"VIPS_CONCURRENCY": "1"},
    "the system's libvips": {"SYSTEM_LIBVIPS": "1"},
}


def terrain(bands):
    """1024x1024, with detail at every scale and some grain, as a photograph has."""
    random = np.random.default_rng(1)
    layers = (
        pyvips.Image.new_from_array(random.normal(0, spread, (side, side, bands))).resize(
            1024 / side
        )
        for side, spread in [(8, 35), (32, 18), (128, 9), (1024, 4)]
    )
    image = sum(layers, 128).cast("uchar")
    return image.copy(interpretation="b-w" if bands == 1 else "srgb").copy_memory()


def peak_memory(*command):
    """The most resident memory, in MB, of the command and all its descendants together."""
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
    assert process.returncode == 0
    return peak / 1e6


def until_synced(*command, **options):
    """The seconds until the command ends, and until what it wrote is on the disk."""
    os.sync()
    took = timed(*command, **options)
    return took, took + timed("sync")


def small(directory, rounds=3):
    (images := directory / "small").mkdir()
    data = terrain(1).jpegsave_buffer(Q=85)
    for number in range(IMAGES):
        (images / f"{number}.jpg").write_bytes(data)
    peer = [sys.executable, HERE / "peers/dzsave.py", images]
    command = CAMRIG, "system", "tile", images, "--out"
    times = {name: [] for name in ("ours", *PEERS)}
    for turn in range(rounds):
        times["ours"].append(until_synced(*command, directory / f"ours-{turn}"))
        for name, settings in PEERS.items():
            out = directory / f"{name}-{turn}"
            times[name].append(until_synced(*peer, out, env=os.environ | settings))
    ours = median(synced for _, synced in times["ours"])
    figure("1024x1024 grey JPEGs, camrig system tile, synced", IMAGES / ours, "/s")
    for name in PEERS:
        unsynced, synced = map(median, zip(*times[name], strict=True))
        figure(f"  dzsave in two processes, {name}, synced", IMAGES / synced, "/s")
        figure("    ours over that", synced / ours, "x", at_least=2)
        figure("    ours over that without its sync", unsynced / ours, "x")
    figure("  again, with nothing missing", timed(*command, directory / "ours-0"), "s")
    figure("  one image", timed(*command[:3], images / "0.jpg", "--out", directory / "one"), "s")


def huge(directory):
    (image := directory / "huge" / "huge.jpg").parent.mkdir()
    terrain(3).replicate(HUGE // 1024, HUGE // 1024).jpegsave(image, Q=85)
    debians, _ = until_synced("vips", "dzsave", image, directory / "vips")
    wheels, _ = until_synced(
        sys.executable, HERE / "peers/dzsave.py", image.parent, directory / "w"
    )
    theirs = min(debians, wheels)
    command = CAMRIG, "system", "tile", image, "--out"
    figure(f"{HUGE}x{HUGE} colour JPEG, vips dzsave, not synced", debians, "s")
    figure("  the same with the wheel's libvips", wheels, "s")
    _, ours = until_synced(*command, directory / "timed")
    figure(f"{HUGE}x{HUGE} colour JPEG, camrig system tile", ours, "s", at_most=theirs)
    figure(
        "  memory, all processes", peak_memory(*command, directory / "weighed"), "MB", at_most=500
    )


def main():
    run_parts([small, huge], sys.argv[1:], in_scratch)


if __name__ == "__main__":
    main()
