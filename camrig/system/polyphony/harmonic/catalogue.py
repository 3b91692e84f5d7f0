"""Which image each pyramid in an output folder is of, so that none takes another's place."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from camrig.errors import UsageError
from camrig.system.polyphony.harmonic.job import CATALOGUE, PRIVATE, sweep, workplace
from camrig.system.polyphony.harmonic.layout import all_tile_keys, described_size
from camrig.system.polyphony.storage import Storage, open_file, open_storage

_FORMAT = 1
_SUFFIXES = {
    *(".avif", ".bmp", ".exr", ".fits", ".gif", ".hdr", ".heic", ".heif", ".j2k", ".jfif", ".jp2"),
    *(".jpe", ".jpeg", ".jpg", ".jxl", ".pbm", ".pfm", ".pgm", ".png", ".pnm", ".ppm", ".svg"),
    *(".tif", ".tiff", ".v", ".webp"),
}
_LONGEST_STEM = 200  # bytes, which leaves room for a number and "_files" within 255


class Entry(NamedTuple):
    name: str
    state: str


def find_images(inputs: Iterable[str]) -> dict[str, str]:
    """Each image's address and state. A folder stands for the images at any depth in it."""
    found: dict[str, str] = {}
    for given in inputs:
        if not os.path.isdir(given) and not (given.startswith("s3://") and given.count("/") < 3):
            storage, key = open_file(given)
            if key and (state := storage.state(key)):
                found[f"{storage.location}/{key}"] = state
                continue
            if not given.startswith("s3://"):
                raise UsageError(f'there is no file or folder "{given}"')
        folder = open_storage(given)
        if not (inside := dict(_images_in(folder))):
            raise UsageError(f'"{given}" holds no file named like an image, such as *.jpg or *.tif')
        found |= inside
    return found


def _images_in(folder: Storage) -> Iterator[tuple[str, str]]:
    everything = dict(folder.walk())
    for key, state in sorted(everything.items()):
        parts = key.split("/")
        is_tile = f"{'/'.join(parts[:-2]).removesuffix('_files')}.dzi" in everything
        hidden = any(part.startswith(".") for part in parts)
        if os.path.splitext(key)[1].lower() in _SUFFIXES and not is_tile and not hidden:
            yield f"{folder.location}/{key}", state


def read(out: Storage) -> dict[str, Entry]:
    try:
        stored = json.loads(out.read(CATALOGUE))
        if stored["format"] != _FORMAT:
            raise ValueError(f"its format is {stored['format']}, not {_FORMAT}")
        return {source: Entry(*entry) for source, entry in stored["images"].items()}
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(
            f"cannot read {out.location}/{CATALOGUE} ({error}): use a new --out"
        ) from error


def enter(out: Storage, images: dict[str, str]) -> dict[str, Entry]:
    """Names the new images, and removes outdated or damaged pyramids. Returns their entries."""
    with out.exclusive(f"{PRIVATE}/lock"):
        entries, present = read(out), out.names()
        taken = {entry.name.casefold() for entry in entries.values()}
        taken |= {name.removesuffix(".dzi").casefold() for name in present if name.endswith(".dzi")}
        taken |= {name[:-6].casefold() for name in present if name.endswith("_files")}
        numbers: dict[str, Iterator[int]] = {}
        outdated = []
        for source, state in images.items():
            if (old := entries.get(source)) is None:
                name = next(n for n in _names(source, numbers) if n.casefold() not in taken)
                taken.add(name.casefold())
                entries[source] = Entry(name, state)
            elif old.state != state or _damaged(out, old.name, present):
                outdated.append(old)
                entries[source] = Entry(old.name, state)
        if outdated:
            _remove(out, outdated)
        out.write(CATALOGUE, json.dumps({"format": _FORMAT, "images": entries}).encode())
    return {source: entries[source] for source in images}


def _remove(out: Storage, entries: list[Entry]) -> None:
    """No power cut may bring back a descriptor without its tiles, or old tiles for a new image."""
    for entry in entries:
        out.remove(f"{entry.name}.dzi")
    out.sync()
    for entry in entries:
        out.remove(f"{entry.name}_files")
        sweep(out, workplace(*entry))
    out.sync()


def _damaged(out: Storage, name: str, present: set[str]) -> bool:
    """Has it lost tiles since it was made, as to a copy that was cut short?"""
    if f"{name}.dzi" not in present:
        return False
    if not out.quick_to_list:
        return f"{name}_files" not in present
    size = described_size(out.read(f"{name}.dzi"))
    return not size or not out.filled(f"{name}_files").issuperset(all_tile_keys(size))


def _names(source: str, numbers: dict[str, Iterator[int]]) -> Iterator[str]:
    def shortened(name: str) -> str:
        return os.fsencode(name)[:_LONGEST_STEM].decode(errors="ignore").lstrip(".") or "image"

    folder, file = os.path.split(source)
    stem = shortened(os.path.splitext(file)[0])
    yield stem
    yield shortened(f"{os.path.basename(folder)}-{stem}")
    for number in numbers.setdefault(stem, itertools.count(2)):
        yield f"{stem}-{number}"
