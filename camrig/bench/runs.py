"""Where a run's directory goes."""

import os
import time
from itertools import count
from pathlib import Path

from camrig.errors import UsageError


def create(name: str, out: Path | None = None, parent: Path = Path("runs")) -> Path:
    """Exactly `out`, which must be new or empty; or else PARENT/NAME-TIME, linked as `latest`."""
    try:
        return _exactly(out) if out else _next_in(parent, name)
    except OSError as error:
        raise UsageError(f"cannot make {out or parent}: {error.strerror}; try --out DIR") from None


def _exactly(out: Path) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise UsageError(f"{out} is not empty, and a run is never overwritten: choose another")
    return out.resolve()


def _next_in(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        path = parent / (stem if number == 1 else f"{stem}-{number}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    link = parent / f".latest-{os.getpid()}-{path.name}"
    link.symlink_to(path.name)
    link.replace(parent / "latest")
    return path.resolve()
