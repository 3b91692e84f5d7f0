"""The cache of encoded footage. PyAV and numpy are loaded only when there is work for them."""

import fcntl
import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec

from camrig.firmware_stubs import clip
from camrig.firmware_stubs.video import Footage, check

# All that decides a clip's bytes, besides its settings and its source.
_MODULES = "clip encoding filming intruder picture scene sound source sps video"
_LIBRARIES = "av numpy pillow"


def prepare(
    footage: Sequence[Footage], progress: Callable[[int, int], None] | None = None
) -> list[Path]:
    """The cached clip for each entry, encoding those that are missing.

    `progress(done, total)` counts the clips to encode, and is not called when there are none.
    Raises ValueError for impossible settings or a source that is no video.
    """
    paths = {entry: _cached_path(entry) for entry in dict.fromkeys(footage)}
    missing = {path: entry for entry, path in paths.items() if not clip.is_whole(path)}
    if missing:
        _make_all(missing, progress or (lambda done, total: None))
    return [paths[entry] for entry in footage]


def probe(path: Path) -> None:
    """Raises ValueError unless the file is a video or a picture that can be decoded."""
    from camrig.firmware_stubs import source

    next(source.decode(path))


def _cache_directory() -> Path:
    # The XDG specification says to ignore a relative path.
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "camrig"


@cache
def _recipe() -> list[str]:
    """Changes with the code that makes clips, so that nobody has to remember a version number."""
    files = (Path(__file__).with_name(f"{name}.py") for name in _MODULES.split())
    code = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return [code, *map(metadata.version, _LIBRARIES.split())]


def _cached_path(footage: Footage) -> Path:
    video = msgspec.structs.replace(footage.video, fps=float(footage.video.fps))
    check(video)
    origin: object = footage.scene
    if footage.source is not None:
        source = Path(footage.source).resolve()
        try:
            status = source.stat()
        except OSError as error:
            raise ValueError(f'cannot read "{footage.source}": {error.strerror}') from None
        origin = os.fsencode(source), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    digest = hashlib.sha256(msgspec.json.encode([video, origin, _recipe()])).hexdigest()[:20]
    name = f"{video.codec}-{video.width}x{video.height}-{video.bitrate}-{digest}"
    return _cache_directory() / f"{name}.v{clip.FORMAT}.clip"


def _make_all(missing: dict[Path, Footage], progress: Callable[[int, int], None]) -> None:
    from concurrent.futures import ThreadPoolExecutor, as_completed

    progress(0, len(missing))
    abandoned = threading.Event()
    # Threads are enough: the encoders and numpy let go of the interpreter's lock.
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        jobs = [pool.submit(_make, path, entry, abandoned) for path, entry in missing.items()]
        for done, job in enumerate(as_completed(jobs), 1):
            job.result()
            progress(done, len(missing))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _make(path: Path, footage: Footage, abandoned: threading.Event) -> None:
    from camrig.firmware_stubs.filming import film
    from camrig.firmware_stubs.sound import sounds

    def frames(loop: Iterator[clip.Frame]) -> Iterator[clip.Frame]:
        for frame in loop:
            if abandoned.is_set():
                raise InterruptedError
            yield frame

    path.parent.mkdir(parents=True, exist_ok=True)
    # One name will do under the lock, and what a killed writer left is then overwritten.
    partial = path.with_suffix(".part")
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if clip.is_whole(path):
            return
        try:
            with partial.open("wb") as file:
                clip.write(file, footage.video, map(frames, film(footage)), sounds())
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
