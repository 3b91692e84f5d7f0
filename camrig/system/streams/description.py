"""A channel's identity and settings on disk.

Saving them takes three waits for the disk, and a recorder makes a thousand channels at once. So a
new channel starts with a draft, which survives `kill -9`, and is saved when it is first synced.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from camrig.system.service import files
from camrig.system.streams.backends.base import Place
from camrig.system.streams.errors import StorageError
from camrig.system.streams.settings import Settings

_FORMAT = 1
_SAVED, _DRAFT = "channel.json", "draft.json"
_UNREADABLE = (msgspec.DecodeError, UnicodeError)


class _Description(msgspec.Struct):
    format: int
    id: str = ""
    settings: msgspec.Raw = msgspec.Raw(b"{}")


def _encode(place: Place) -> bytes:
    return msgspec.json.encode({"format": _FORMAT, "id": place.id, "settings": place.settings})


def _read(path: Path, readonly: bool) -> Place:
    described = msgspec.json.decode(path.read_bytes(), type=_Description)
    if described.format != _FORMAT:
        raise StorageError(f"{path} has format {described.format}: upgrade camrig")
    settings = msgspec.json.decode(described.settings, type=Settings)
    return Place(path.parent, described.id, settings, readonly)


def draft(place: Place) -> None:
    (place.directory / _DRAFT).write_bytes(_encode(place))


def save(place: Place) -> None:
    files.write_atomically(place.directory / _SAVED, _encode(place))
    files.sync_directory(place.directory.parent)
    (place.directory / _DRAFT).unlink(missing_ok=True)


def is_saved(directory: Path) -> bool:
    return (directory / _SAVED).exists()


def load(directory: Path, readonly: bool) -> Place | None:
    """None if there is no channel. A torn draft is one whose making was never synced."""
    drafted = None
    # The draft first: another process may be saving, which deletes it last.
    with suppress(FileNotFoundError, NotADirectoryError, *_UNREADABLE):
        drafted = _read(directory / _DRAFT, readonly)
    try:
        return _read(directory / _SAVED, readonly)
    except (FileNotFoundError, NotADirectoryError):
        return drafted
    except _UNREADABLE as error:
        raise StorageError(
            f"{directory / _SAVED} is damaged ({error}): mend it, or delete it and make the "
            "channel again, which keeps its items unless they have moved to S3"
        ) from None
