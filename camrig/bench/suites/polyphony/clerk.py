"""Stores the images, and has them tiled as `camrig system tile --workers 0` would, in waves."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import simplejpeg

from camrig.bench.suites.polyphony.reports import Accepted
from camrig.bench.suites.reporting import report
from camrig.system.polyphony import Queue, Unavailable
from camrig.system.polyphony.harmonic.tiling import Tiling
from camrig.system.polyphony.storage import open_storage
from camrig.system.service import aws

T = TypeVar("T")

BUCKET = "harmonic"
IMAGES, OUT = f"s3://{BUCKET}/images", f"s3://{BUCKET}/tiles"
_SMALL, _REGION = 24, 0.2  # megapixels, so that the two tall images are split
# The queue is topped up, so that bands do not wait behind all the rest, and puts meet faults too.
_WAVE, _ENOUGH = 4, 8  # tasks; the workers run six at once


def patiently(call: Callable[[], T], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return call()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.3)


def _picture(seed: int, width: int, height: int) -> bytes:
    pixels = np.random.default_rng(seed).integers(0, 256, (height // 10, width // 10, 3), np.uint8)
    return bytes(simplejpeg.encode_jpeg(pixels.repeat(10, 0).repeat(10, 1)))


def main() -> None:
    aws.client("s3").create_bucket(Bucket=BUCKET)
    images = open_storage(IMAGES)
    for number in range(_SMALL):
        images.write(f"small-{number}.jpg", _picture(number, 300, 200))
    for number in range(2):
        images.write(f"long-{number}.jpg", _picture(number, 200, 3000))
    images.write("broken.jpg", _picture(0, 300, 200)[:2000])
    tiling = Tiling([IMAGES], OUT, _REGION)
    with Queue(os.environ["CAMRIG_QUEUE"]) as queue:
        patiently(lambda: queue.put(["fail"]))
        report(Accepted("fail", doomed=True))
        for start in range(0, len(tiling.jobs), _WAVE):
            while patiently(queue.counts).pending >= _ENOUGH:
                time.sleep(0.2)
            wave = tiling.jobs[start : start + _WAVE]
            patiently(partial(queue.put, [job.text for job in wave]))
            for job in wave:
                report(Accepted(job.text, doomed=job.name == "broken"))
            print("queued", flush=True)
        print(tiling.wait(queue), flush=True)


if __name__ == "__main__":
    main()
