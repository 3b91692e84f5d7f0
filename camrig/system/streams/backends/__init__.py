"""Where a channel's items are kept."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from camrig.errors import suggest
from camrig.system.streams.backends.base import Backend, Place
from camrig.system.streams.backends.null import Null
from camrig.system.streams.backends.ring import Ring
from camrig.system.streams.backends.s3 import S3
from camrig.system.streams.backends.sqlite import Sqlite
from camrig.system.streams.errors import Refused
from camrig.system.streams.settings import Settings

BACKENDS: dict[str, Callable[[Place], Backend]] = {
    "ring": Ring,
    "sqlite": Sqlite,
    "s3": S3,
    "null": Null,
}
"""By what a channel's `backend` says before any colon. Add your own before opening a store."""


def find_backend(backend: str) -> Callable[[Place], Backend]:
    name = backend.partition(":")[0]
    if name not in BACKENDS:
        raise Refused(f'no back end "{name}"; {suggest(name, BACKENDS)}')
    return BACKENDS[name]


def try_backend(backend: str) -> None:
    """Refuses now what every new channel would refuse later."""
    with TemporaryDirectory() as directory:
        find_backend(backend)(Place(Path(directory), "trial", Settings(backend))).close()
