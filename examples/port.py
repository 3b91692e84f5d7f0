"""Asset tracking at a port on Streams: `python examples/port.py DIR` (or tcp://HOST:PORT).

Trucks pass five filmed checkpoints, from the entry to the exit. Rules over their tag readings spot
phantom, late and missed-checkpoint trucks, and fetch the video that explains each. Here a "frame"
is a list of the trucks in view, so that the program can play the operator too.
"""

import json
import sys
import time
from collections import defaultdict

from camrig.system import streams

MINUTE = 60 * 10**9
EXIT, LEG, LATE = 4, 10 * MINUTE, 55 * MINUTE
START = time.time_ns()

# The minute at which each truck passes each checkpoint, and the readings that fail.
JOURNEYS = {
    "A": [0, 10, 20, 30, 40],
    "B": [5, 15, 25, 35, 45],
    "C": [8, 18, 53, 63, 73],
    "D": [12, 22, 32, 42, 52],
}
UNREAD = {("B", 0), ("D", 2)}


def simulate(store):
    tags = store.channel("tags")
    for minute in range(80):
        for point in range(EXIT + 1):
            seen = [truck for truck, minutes in JOURNEYS.items() if minutes[point] == minute]
            store.channel(f"camera-{point}").put(json.dumps(seen).encode(), START + minute * MINUTE)
            for truck in seen:
                if (truck, point) not in UNREAD:
                    tags.put(json.dumps([truck, point]).encode(), START + minute * MINUTE)


def show(store, why, truck, point, lower, upper):
    frames = store.channel(f"camera-{point}").get(lower, upper)
    minutes = [(f.timestamp - START) // MINUTE for f in frames if truck in json.loads(f.data)]
    print(f"{truck} {why}: camera-{point} has it in minutes {minutes} of {len(frames)} frames")


def track(store):
    passed = defaultdict(dict)
    for reading in store.channel("tags").items(START, streams.NOW):
        (truck, point), now = json.loads(reading.data), reading.timestamp
        times = passed[truck]
        if times and point - 1 not in times:
            last = max(times)
            show(store, "missed a checkpoint", truck, last + 1, times[last], now)
        times[point] = now
        if point != EXIT:
            continue
        if 0 not in times:  # it entered about one usual cycle ago
            cycle = EXIT * LEG
            show(store, "is a phantom", truck, 0, now - cycle * 11 // 10, now - cycle * 9 // 10)
        elif now - times[0] > LATE:
            first = min(p for p in times if times[p] - times[0] > 1.5 * p * LEG)
            show(store, "left late", truck, first, times[0] + first * LEG, times[first] + 1)
        del passed[truck]


if __name__ == "__main__":
    with streams.open(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__)) as store:
        if "tags" in store.names():
            sys.exit("this store has another run's trucks: give an empty one")
        simulate(store)
        track(store)
