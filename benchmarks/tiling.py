"""Harmonic beside libvips's own `dzsave`. Arguments pick parts: small, huge."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pyvips

from benchmarks.report import figure
from benchmarks.support import CAMRIG, HERE, scratch, timed

IMAGES, HUGE = 1000, 16384
PEERS = {
    "the system's libvips": {"SYSTEM_LIBVIPS": "1"},
    "the wheel's": {},
    "the wheel's, one thread": {"VIPS_CONCURRENCY": "1"},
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


def small(directory):
    (images := directory / "small").mkdir()
    data = terrain(1).jpegsave_buffer(Q=85)
    for number in range(IMAGES):
        (images / f"{number}.jpg").write_bytes(data)
    peer = [sys.executable, HERE / "peers/dzsave.py", images]
    os.sync()
    command = CAMRIG, "system", "tile", images, "--out", directory / "ours"
    ours = timed(*command)
    figure("1024x1024 grey JPEGs, camrig system tile", IMAGES / ours, "/s")
    for name, settings in PEERS.items():
        os.sync()
        theirs = timed(*peer, directory / name, env=os.environ | settings)
        figure(f"  dzsave in two processes, {name}", IMAGES / theirs, "/s")
        figure("    ours over that", theirs / ours, "x", at_least=2)
    figure("  again, with nothing missing", timed(*command), "s")
    figure("  one image", timed(*command[:3], images / "0.jpg", "--out", directory / "one"), "s")


def huge(directory):
    image = directory / "huge.jpg"
    terrain(3).replicate(HUGE // 1024, HUGE // 1024).jpegsave(image, Q=85)
    theirs = timed("vips", "dzsave", image, directory / "vips")
    command = CAMRIG, "system", "tile", image, "--out"
    figure(f"{HUGE}x{HUGE} colour JPEG, vips dzsave", theirs, "s")
    ours = timed(*command, directory / "timed")
    figure(f"{HUGE}x{HUGE} colour JPEG, camrig system tile", ours, "s", at_most=theirs)
    figure(
        "  memory, all processes", peak_memory(*command, directory / "weighed"), "MB", at_most=500
    )


def main(parts=()):
    for part in small, huge:
        if not parts or part.__name__ in parts:
            with scratch() as directory:
                part(directory)


if __name__ == "__main__":
    main(sys.argv[1:])
