"""Does a tiling task, in a way that bears being repeated, even at the same moment.

Every attempt writes the same bytes, no tile is removed before the descriptor exists, and the
descriptor is written last, once the tiles are on the disk.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from camrig.system.polyphony.errors import Hopeless
from camrig.system.polyphony.harmonic import images
from camrig.system.polyphony.harmonic.cascade import Pixels, cascade, needed
from camrig.system.polyphony.harmonic.job import CATALOGUE, Job, sweep
from camrig.system.polyphony.harmonic.layout import TILE, Size, all_tile_keys, descriptor, tile_keys
from camrig.system.polyphony.storage import Draft, Steps, Storage, open_file, open_storage, syncing

# A band makes the three largest levels, which leaves 1/64 of the work for one last task.
_BAND_LEVELS = 3
_BAND_UNIT = TILE << (_BAND_LEVELS - 1)
# JPEG and PNG must be decoded from the top to reach a band, so more bands would only add work.
_MOST_BANDS = 32


def bands(size: Size, megapixels: float) -> list[range]:
    wanted = min(max(round(size.width * size.height / megapixels / 1e6), 1), _MOST_BANDS)
    height = -(-size.height // (wanted * _BAND_UNIT)) * _BAND_UNIT
    return [range(top, min(top + height, size.height)) for top in range(0, size.height, height)]


class Pyramid(NamedTuple):
    name: str
    size: Size
    tiles: Draft

    def draw(self, strips: Iterable[Pixels], depth: int = 0) -> None:
        """Makes the levels from `depth` halvings down, which `strips` are of."""
        rest = self.size.halved(depth)
        cascade(strips, rest, range(rest.height), rest.level + 1, self.tiles.save)

    def publish(self, check: Callable[[], None] = lambda: None) -> Steps[None]:
        keys = all_tile_keys(self.size)
        return self.tiles.publish(keys, f"{self.name}.dzi", descriptor(self.size), check)


@contextmanager
def drafting(out: Storage, name: str, size: Size, workplace: str) -> Iterator[Pyramid]:
    with out.draft(f"{name}_files", f"{workplace}_files") as tiles:
        yield Pyramid(name, size, tiles)


def handle(task: str) -> Future[list[str]]:
    """Returns once the tiles are made, so that the next image need not wait for the disk."""
    return syncing.run(_handle(task))


def _handle(task: str) -> Steps[list[str]]:
    job = Job.parse(task)
    out = open_storage(job.out)

    def exists() -> bool:
        return out.state(f"{job.name}.dzi") is not None

    try:
        follow_ups = [] if exists() else (yield from _work(job, out))
    except (Hopeless, OSError) as error:
        # Another attempt may have published the folders that we were using.
        if not exists():
            kind = Hopeless if isinstance(error, Hopeless) else OSError
            raise kind(f"{job.source}: {error}") from error
    if not exists():
        return [each.text for each in follow_ups]
    sweep(out, job.workplace)
    return []


def _work(job: Job, out: Storage) -> Steps[list[Job]]:
    if out.state(CATALOGUE) is None:  # or the pyramid would be made where nobody looks for it
        raise FileNotFoundError(f"this worker does not see the command's {out.location}")
    storage, key = open_file(job.source)
    _check_unchanged(job, storage.state(key))
    with ExitStack() as stack:
        with storage.local(key) as path, images.opened(path) as picture:
            pyramid = stack.enter_context(drafting(out, job.name, picture.size, job.workplace))
            if len(bands(picture.size, job.region)) == 1:
                pyramid.draw(picture.strips(range(picture.size.height)))
            elif (follow_ups := _work_in_bands(job, out, pyramid, picture)) is not None:
                return follow_ups
        del picture  # its pixels need not wait for the disk
        # Again, or this pyramid could take the place of one that a later command has asked for.
        yield from pyramid.publish(lambda: _check_unchanged(job, storage.state(key)))
    return []


def _check_unchanged(job: Job, state: str | None) -> None:
    if state is None:
        raise FileNotFoundError("this worker finds no such file")
    if state != job.state:
        raise Hopeless("it changed after it was queued; run the command again")


def _work_in_bands(
    job: Job, out: Storage, pyramid: Pyramid, picture: images.Picture
) -> list[Job] | None:
    """The tasks that must follow, or None once every tile is made."""
    size = picture.size
    split = bands(size, job.region)
    # A band leaves its rows of the next level, losslessly, which also shows that it is done.
    names = [f"{band.start}-{band.stop}.npy" for band in split]
    keys = [f"{job.workplace}/{name}" for name in names]
    present = out.names(job.workplace)
    if isinstance(job.part, int):
        if names[job.part] not in present:
            band = split[job.part]
            strips = picture.strips(needed(size, band, _BAND_LEVELS))
            rows = cascade(strips, size, band, _BAND_LEVELS, pyramid.tiles.save)
            np.save(left := io.BytesIO(), rows)
            pyramid.tiles.sync()
            out.write(keys[job.part], left.getvalue())
        # Each band looks after it has written, so the last to write finds none missing.
        return [replace(job, part="rest")] if out.names(job.workplace).issuperset(names) else []

    # A finished band may since have lost tiles, to somebody who tidied up.
    saved, missing = pyramid.tiles.saved(), []
    for number, band in enumerate(split):
        if names[number] not in present:
            missing.append(number)
        elif not saved.issuperset(tile_keys(size, band, _BAND_LEVELS)):
            out.remove(keys[number])
            missing.append(number)
    if missing:
        # The lowest bands take longest to reach, so they go first.
        return [replace(job, part=number) for number in reversed(missing)]
    pyramid.draw((np.load(io.BytesIO(out.read(key))) for key in keys), _BAND_LEVELS)
    return None
