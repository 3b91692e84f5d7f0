"""Airport surveillance on Streams: `python examples/airport.py DIR` (or tcp://HOST:PORT).

Each camera feeds a channel. Detectors read it and put what they find into channels of their own,
at the frame's time, and an aggregator reads those in step to pick the camera worth watching. The
scene is synthetic and the detectors are toys; the plumbing is the point.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from camrig.system import streams

CAMERAS = ["check-in", "gate"]
FRAMES, STEP, SIDE = 60, 100_000_000, 64
START = time.time_ns()
END = START + FRAMES * STEP
PATIENCE = 30


def film(store, camera):
    """A traveller crosses the gate from frame 10 to 29; check-in's camera is covered at 40."""
    hall = np.random.default_rng(1).integers(60, 120, (SIDE, SIDE), np.uint8)
    video, background = store.channel(camera), store.channel(f"{camera}/background")
    for n in range(FRAMES + 1):
        frame = hall.copy()
        if camera == "gate" and 10 <= n < 30:
            frame[20:28, 2 * n - 10 : 2 * n - 2] = 220
        if camera == "check-in" and n >= 40:
            frame //= 8
        video.put(frame.tobytes(), START + n * STEP)
        if n % 10 == 0:
            background.put(hall.tobytes(), START + n * STEP)


def picture(item):
    return np.frombuffer(item.data, np.uint8).reshape(SIDE, SIDE).astype(int)


def face(frame, previous, background):
    return bool((frame > 200).sum() >= 32)


def optical_flow(frame, previous, background):
    """The sideways shift, in pixels, that best explains what changed."""
    moved = frame != previous
    return min([0, -1, 1, -2, 2], key=lambda d: abs(np.roll(previous, d, 1) - frame)[moved].sum())


def foreground(frame, previous, background):
    return float((abs(frame - background) > 40).mean())


def camera_change(frame, previous, background):
    def differs(other):
        ours, theirs = (np.histogram(image, 16, (0, 256))[0] for image in (frame, other))
        return bool(abs(ours - theirs).sum() > frame.size)

    return differs(previous) and differs(background)


DETECTORS = [face, optical_flow, foreground, camera_change]


def detect(store, camera, detector):
    """The group shows a frame only once the background has caught up with it."""
    group = store.group(camera, f"{camera}/background")
    out, previous = store.channel(f"{camera}/{detector.__name__}"), None
    for item in group[camera].items(START, END + 1, timeout=PATIENCE):
        frame = picture(item)
        known = group[f"{camera}/background"].get(item.timestamp - 10 * STEP, item.timestamp + 1)
        found = detector(frame, frame if previous is None else previous, picture(known[-1]))
        out.put(json.dumps(found).encode(), item.timestamp)
        previous = frame
        if item.timestamp == END:
            return


def aggregate(store, detector):
    """For each second, the cameras on which this detector found anything."""
    group = store.group(*(f"{camera}/{detector.__name__}" for camera in CAMERAS))
    out = store.channel(f"interest/{detector.__name__}")
    for lower in range(START, END, 10 * STEP):
        for name, items in group.together(lower, lower + 10 * STEP, timeout=PATIENCE).items():
            if any(json.loads(item.data) for item in items):
                out.put(name.partition("/")[0].encode(), lower)


def main(location):
    with streams.open(location) as store, ThreadPoolExecutor(16) as pool:
        if set(CAMERAS) & set(store.names()):
            sys.exit("this store has such cameras already: give an empty one")
        for camera in CAMERAS:
            store.channel(camera)
            for name in ["background", *(detector.__name__ for detector in DETECTORS)]:
                store.channel(f"{camera}/{name}")
        jobs = [pool.submit(aggregate, store, detector) for detector in DETECTORS]
        jobs += [pool.submit(detect, store, c, d) for c in CAMERAS for d in DETECTORS]
        jobs += [pool.submit(film, store, camera) for camera in CAMERAS]
        for job in jobs:
            job.result()
        for detector in DETECTORS:  # historical queries: the video behind each finding
            for finding in store.channel(f"interest/{detector.__name__}").get(START, END):
                camera, lower = finding.data.decode(), finding.timestamp
                frames = store.channel(camera).get(lower, lower + 10 * STEP)
                second = (lower - START) // (10 * STEP)
                print(f"{detector.__name__}: {camera} in second {second}, {len(frames)} frames")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
