"""Does a tiling task, in a way that bears being repeated, even at the same moment.

Every attempt writes the same bytes, nothing is removed before the descriptor exists, and the
descriptor is written last.
"""

import io
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from camrig.system.polyphony.errors import Hopeless
from camrig.system.polyphony.harmonic import images
from camrig.system.polyphony.harmonic.cascade import Pixels, cascade, needed
from camrig.system.polyphony.harmonic.job import CATALOGUE, Job, sweep
from camrig.system.polyphony.harmonic.layout import TILE, Size, descriptor
from camrig.system.polyphony.storage import Storage, open_file, open_storage

# A band makes the three largest levels, which leaves 1/64 of the work for one last task.
_BAND_LEVELS = 3
_BAND_UNIT = TILE << (_BAND_LEVELS - 1)
# JPEG and PNG must be decoded from the top to reach a band, so more bands would only add work.
_MOST_BANDS = 32


def bands(size: Size, megapixels: float) -> list[range]:
    wanted = min(max(round(size.width * size.height / megapixels / 1e6), 1), _MOST_BANDS)
    height = -(-size.height // (wanted * _BAND_UNIT)) * _BAND_UNIT
    return [range(top, min(top + height, size.height)) for top in range(0, size.height, height)]


class Pyramid:
    def __init__(self, out: Storage, name: str, workplace: str) -> None:
        self._out, self._name, self._workplace = out, name, workplace
        self._draft = out.draft(f"{name}_files", f"{workplace}_files")

    def exists(self) -> bool:
        return self._out.state(f"{self._name}.dzi") is not None

    def save(self, key: str, tile: bytes) -> None:
        self._out.fill(f"{self._draft}/{key}", tile)

    def finish(self, strips: Iterable[Pixels], size: Size, depth: int = 0) -> None:
        """Makes the levels from `depth` halvings down, which `strips` are of, and publishes."""
        rest = size.halved(depth)
        cascade(strips, rest, range(rest.height), rest.level + 1, self.save)
        self._out.publish(self._draft, f"{self._name}_files")
        self._out.write(f"{self._name}.dzi", descriptor(size))


def handle(task: str) -> list[str]:
    job = Job.parse(task)
    out = open_storage(job.out)
    pyramid = Pyramid(out, job.name, job.workplace)
    try:
        follow_ups = [] if pyramid.exists() else _work(job, out, pyramid)
    except (Hopeless, OSError) as error:
        # Another attempt may have published the folders that we were using.
        if not pyramid.exists():
            kind = Hopeless if isinstance(error, Hopeless) else OSError
            raise kind(f"{job.source}: {error}") from error
    if not pyramid.exists():
        return [each.text for each in follow_ups]
    sweep(out, job.workplace)
    return []


def _work(job: Job, out: Storage, pyramid: Pyramid) -> list[Job]:
    if out.state(CATALOGUE) is None:  # or the pyramid would be made where nobody looks for it
        raise FileNotFoundError(f"this worker does not see the command's {out.location}")
    storage, key = open_file(job.source)
    if (state := storage.state(key)) is None:
        raise FileNotFoundError("this worker finds no such file")
    if state != job.state:
        raise Hopeless("it changed after it was queued; run the command again")
    with storage.local(key) as path, images.opened(path) as picture:
        size = picture.size
        split = bands(size, job.region)
        if len(split) == 1:
            pyramid.finish(picture.strips(range(size.height)), size)
            return []
        # A band leaves its rows of the next level, losslessly, which also shows that it is done.
        names = [f"{band.start}-{band.stop}.npy" for band in split]
        if job.part == "rest":
            leavings = (out.read(f"{job.workplace}/{name}") for name in names)
            pyramid.finish((np.load(io.BytesIO(each)) for each in leavings), size, _BAND_LEVELS)
            return []
        if job.part != "all" and names[job.part] not in out.names(job.workplace):
            band = split[job.part]
            strips = picture.strips(needed(size, band, _BAND_LEVELS))
            np.save(left := io.BytesIO(), cascade(strips, size, band, _BAND_LEVELS, pyramid.save))
            out.write(f"{job.workplace}/{names[job.part]}", left.getvalue())
    # Each band looks after it has written, so the last to write finds none missing.
    present = out.names(job.workplace)
    if missing := [number for number, name in enumerate(names) if name not in present]:
        # The lowest bands take longest to reach, so they go first.
        return [replace(job, part=n) for n in reversed(missing)] if job.part == "all" else []
    return [replace(job, part="rest")]
