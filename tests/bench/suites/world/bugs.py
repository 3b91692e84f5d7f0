"""Bugs to plant in a copy of the services. Each replaces text that must occur exactly once."""

import shutil
from pathlib import Path
from typing import NamedTuple

import camrig

PACKAGE = Path(camrig.__file__).parent


class Bug(NamedTuple):
    file: str  # under camrig/system
    edits: dict[str, str]
    shows_as: str  # in a failed check's name and evidence, so that no other failure counts for it
    world: str = "world"

    def source(self):
        text = (PACKAGE / "system" / self.file).read_text()
        for sound, faulty in self.edits.items():
            assert text.count(sound) == 1, f"plant this bug anew: {self.file} had {sound!r} once"
            text = text.replace(sound, faulty)
        return text

    def plant(self, directory):
        """Returns what to put on PYTHONPATH."""
        shutil.copytree(PACKAGE, directory / "planted" / "camrig")
        (directory / "planted/camrig/system" / self.file).write_text(self.source())
        return directory / "planted"


BUGS = {
    "swank-no-reconnect-after-silence": Bug(
        "swank/pump.py",
        {"if now - self._heard > SILENCE - READ_EVERY / 2:": "if False:"},
        "cameras-watched: .* never was",
    ),
    "swank-no-restart-after-a-signal": Bug(
        "swank/guardian.py",
        {'restart(child, f"process {pid} {cause}")': "code < 0 or restart(child, cause)"},
        "the intruder .* no guard was told",
    ),
    "swank-webhook-tries-once": Bug(
        "swank/webhook.py", {"if problem:\n": "if False:\n"}, "alert .* no guard was told"
    ),
    "swank-pipe-never-resynchronises": Bug(
        "swank/records.py",
        {"(at := _next_block(data, at)) + BLOCK": "at + BLOCK", "at += 1\n": "at += BLOCK\n"},
        "the intruder .* no guard was told",
    ),
    "streams-acknowledges-before-writing": Bug(
        "streams/requests.py",
        {
            "import time\n": "import threading, time\n",
            "_writable(directory.ensure(name, self.changes)).put(items, once=True)": (
                "put = _writable(directory.ensure(name, self.changes)).put; "
                "threading.Timer(2, put, [items], {'once': True}).start()"
            ),
        },
        "lacks the frames",
    ),
    "streams-writer-drops-a-failed-batch": Bug(
        "streams/writer.py",
        {"self._note(str(error))\n": "refusals = {}; break\n"},
        "lacks the frames",
    ),
    "streams-leaks-descriptors": Bug(
        "streams/backends/segment.py",
        {"finally:\n            os.close(descriptor)": "finally:\n            pass"},
        "resources: .*/streams: descriptors",
    ),
    "streams-ignores-max-size": Bug(
        "streams/backends/ring.py", {"if excess > 0:": "if False:"}, "video-bounded: .*/video"
    ),
    "locations-never-commits": Bug(
        "locations/journal.py",
        {", isolation_level=None": ""},
        "running: .*/(guards|dispatcher) exited",
    ),
    "locations-polls-only-once": Bug(
        "locations/poller.py",
        {"self.polling.set()\n": "self.polling.set(); await asyncio.Future()\n"},
        "alert .* no guard was told",
    ),
    "locations-index-misses-moves": Bug(
        "locations/tables.py",
        {"self.map.put(person.slot, latitude,": "past or self.map.put(person.slot, latitude,"},
        "with another .* m nearer",
    ),
    "locations-no-fencing": Bug(
        "locations/jetstream.py",
        {", headers=expected": ""},
        "alert .* no guard was told",
        world="world-ha",
    ),
    "polyphony-lease-never-expires": Bug(
        "polyphony/worker.py",
        {"= processes, lease, grace": "= processes, 1000 * lease, grace"},
        "no clip was exported",
    ),
    "polyphony-gives-up-on-an-absent-store": Bug(
        "polyphony/evidence.py",
        {"raise Unavailable(str(error))": "raise Hopeless(str(error))"},
        "no clip was exported",
    ),
    "polyphony-acknowledges-before-queueing": Bug(
        "polyphony/webhook.py",
        {
            "await asyncio.to_thread(queue.put, [exporter.task(await request.read())])": (
                "asyncio.get_running_loop()"
                ".call_later(5, queue.put, [exporter.task(await request.read())])"
            )
        },
        "no clip was exported",
    ),
    "polyphony-reuses-the-first-channel": Bug(
        "polyphony/evidence.py",
        {"store.channel(alert.camera,": "store.channel(globals().setdefault('c', alert.camera),"},
        "holds footage of",
    ),
}
