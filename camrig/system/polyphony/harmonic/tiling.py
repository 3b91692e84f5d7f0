"""Queues a pyramid for each image that lacks one, and waits for the workers."""

import logging
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from camrig.system.polyphony.errors import Hopeless, Unavailable
from camrig.system.polyphony.harmonic import catalogue, page
from camrig.system.polyphony.harmonic.job import PRIVATE, REGION, Job, workplace
from camrig.system.polyphony.harmonic.layout import described_size
from camrig.system.polyphony.queue import Queue
from camrig.system.polyphony.storage import open_storage

log = logging.getLogger(__name__)

_LOST = 90  # seconds for which a queue must be empty; SQS's counts lag by up to a minute


class Summary(NamedTuple):
    made: int
    kept: int  # were there already
    failed: dict[str, str]  # each image's cause


class Tiling:
    """Making one finds and names the images; `submit` and `wait` have them tiled."""

    def __init__(self, inputs: Iterable[str], out: str, region: float = REGION) -> None:
        self.out = open_storage(out)
        entries = catalogue.enter(self.out, catalogue.find_images(inputs))
        present = self.out.names()
        self._run = secrets.token_hex(4)
        self.jobs = [
            Job(1, source, state, self.out.location, name, self._run, region)
            for source, (name, state) in entries.items()
            if f"{name}.dzi" not in present
        ]
        self._kept = len(entries) - len(self.jobs)

    def submit(self, queue: Queue) -> None:
        queue.put(job.text for job in self.jobs)

    def wait(self, queue: Queue, progress: Callable[[int], object] = int) -> Summary:
        """Until each image is done or dead-lettered. `progress` is told how many are."""
        missing = {f"{job.name}.dzi": job for job in self.jobs}
        causes: dict[str, str] = {}
        dead = 0
        began = asked = active = time.monotonic()
        while left := sum(job.source not in causes for job in missing.values()):
            progress(done := len(self.jobs) - left)
            # Listing a large folder is slow, and should take a small share of the time: a
            # hundredth while the end is far off, and a tenth once it may be near.
            took, spent = time.monotonic() - asked, asked - began
            half_the_rest = spent * left / max(done, 1) / 2
            time.sleep(min(max(min(half_the_rest, 100 * took), 10 * took, 0.03), 5))
            asked = time.monotonic()
            try:
                missing = {name: missing[name] for name in missing.keys() - self.out.names()}
                counts = queue.counts()
                # The count alone would miss one that dies while an older one is retried.
                if counts.dead != dead or (counts.dead and not counts.pending):
                    causes, dead = self._causes(queue), counts.dead
                if counts.pending:
                    active = asked
                elif asked > active + _LOST:
                    lost = "its task has vanished from the queue; run the command again"
                    causes = {job.source: lost for job in missing.values()} | causes
            except Unavailable as error:
                log.warning("%s", error)
                active = asked
        progress(len(self.jobs))
        self.conclude()
        failed = {job.source: causes[job.source] for job in missing.values()}
        return Summary(len(self.jobs) - len(failed), self._kept, dict(sorted(failed.items())))

    def _causes(self, queue: Queue) -> dict[str, str]:
        causes = {}
        for task in queue.dead():
            with suppress(Hopeless):
                if (job := Job.parse(task.text)).run == self._run:
                    causes[job.source] = task.errors[-1].replace(f"{job.source}: ", "", 1)
        return causes

    def conclude(self) -> None:
        """Removes what dead workers left of pyramids that exist, and writes the page."""
        present = self.out.names()
        done = sorted(e for e in catalogue.read(self.out).values() if f"{e.name}.dzi" in present)
        spent = {workplace(*entry) for entry in done}
        for name in self.out.names(PRIVATE):
            if (key := f"{PRIVATE}/{name}").partition("_")[0] in spent:
                self.out.remove(key)
        sizes = {name: described_size(self.out.read(f"{name}.dzi")) for name, _ in done}
        page.write(self.out, {name: size for name, size in sizes.items() if size})
