"""A `Writer`'s backlog, kept where it outlives the process. It is never synced."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

import msgspec
from zlib_ng.zlib_ng import crc32

from camrig.system.service import files
from camrig.system.streams.errors import Locked, Refused, StorageError
from camrig.system.streams.items import Item

Entry = tuple[str, Item]  # with its channel
_Record = Entry | int  # a number says that only so many of the entries before it are still unsent

_MAGIC = b"CRSSPL\0\1"  # the last byte is the format's version
_HEADER = struct.Struct("<II")  # a record's length and CRC-32
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Record).decode


def _append(path: Path, size: int, records: Iterable[_Record]) -> int:
    """After the first `size` bytes. Returns the new size. If it fails, the space is given back."""
    path.touch(0o600)
    os.truncate(path, size)
    try:
        with path.open("ab") as file:
            file.write(b"" if size else _MAGIC)
            for body in map(_encode, records):
                file.writelines([_HEADER.pack(len(body), crc32(body)), body])
            return file.tell()
    except OSError:
        os.truncate(path, size)
        raise


class Spool:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._lock = files.lock(Path(f"{path}.lock"))
            path.touch(0o600)
        except BlockingIOError:
            raise Locked(f"{path} is another writer's spool") from None
        except OSError as error:
            raise StorageError(f"cannot keep a spool in {path}: {error}") from error
        self.size = 0  # of what is sound

    def left(self) -> list[Entry]:
        """What an earlier process left unsent, up to any write that it did not finish."""
        entries: list[Entry] = []
        with self._path.open("rb") as file:
            magic = file.read(len(_MAGIC))
            if not _MAGIC.startswith(magic) and any(magic):  # a power failure can leave zeros
                raise Refused(f"{self._path} is no spool that this camrig reads: move it away")
            while len(header := file.read(_HEADER.size)) == _HEADER.size:
                length, checksum = _HEADER.unpack(header)
                if not length or crc32(body := file.read(length)) != checksum:
                    break
                self.size = file.tell()
                if isinstance(record := _decode(body), int):
                    del entries[: len(entries) - record]
                else:
                    entries.append(record)
        return entries

    def add(self, unsent: int, entries: list[Entry]) -> None:
        """Of those that it has, all but the last `unsent` are done with."""
        self.size = _append(self._path, self.size, [unsent, *entries])

    def replace(self, entries: list[Entry]) -> None:
        size = _append(draft := Path(f"{self._path}.new"), 0, entries)
        draft.replace(self._path)
        self.size = size

    def clear(self) -> None:
        os.truncate(self._path, 0)
        self.size = 0

    def close(self) -> None:
        self._lock.close()
