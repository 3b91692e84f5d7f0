"""Once the faults are over: reads the queue back, and tiles the same images in peace."""

import os
import sys
import time

from camrig.bench.suites.polyphony.clerk import IMAGES, OUT, patiently
from camrig.bench.suites.polyphony.reports import Compared, DeadLetter, Pending
from camrig.bench.suites.reporting import report
from camrig.system.polyphony import Queue, Worker
from camrig.system.polyphony.harmonic.job import PRIVATE
from camrig.system.polyphony.harmonic.tiling import Tiling
from camrig.system.polyphony.storage import Storage, open_storage
from camrig.system.polyphony.worker import in_background


def _contents(storage: Storage) -> dict[str, bytes]:
    return {key: storage.read(key) for key, _ in storage.walk() if not key.startswith(PRIVATE)}


def main(within: float) -> None:
    deadline, out = time.monotonic() + within, open_storage(OUT)
    with Queue(os.environ["CAMRIG_QUEUE"]) as queue:
        # The clerk writes the page once it has seen every image end.
        while time.monotonic() < deadline and (
            patiently(queue.counts).pending or not out.state("index.html")
        ):
            time.sleep(0.3)
        for task in patiently(queue.dead):
            report(DeadLetter(task.text, task.errors))
        report(Pending(patiently(queue.counts).pending))

    calm = Tiling([IMAGES], "calm")
    with Queue("calm.db") as queue, in_background(Worker(queue, concurrency=1)):
        calm.submit(queue)
        calm.wait(queue)
    found, expected = _contents(out), _contents(calm.out)
    differing = sorted(key for key in found | expected if found.get(key) != expected.get(key))
    report(Compared(len(expected), len(differing), differing[:10]))


if __name__ == "__main__":
    main(float(sys.argv[1]))
