"""A `Writer`'s backlog, kept where it outlives the process. It is never synced."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from zlib_ng.zlib_ng import crc32

from camrig.system.service import files
from camrig.system.streams.errors import Locked, Refused, StorageError
from camrig.system.streams.items import Item

Entry = tuple[str, Item]  # with its channel

_MAGIC = b"CRSSPL\0\1"  # the last byte is the format's version
_HEADER = struct.Struct("<II")  # an entry's length and CRC-32
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Entry).decode


class Spool:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.touch(0o600)
            self._file = files.lock(path)
        except BlockingIOError:
            raise Locked(f"{path} is another writer's spool") from None
        except OSError as error:
            raise StorageError(f"cannot keep a spool in {path}: {error}") from error
        self.size = 0  # of what is sound

    def left(self) -> Iterator[Entry]:
        """What an earlier process left, up to any write that it did not finish."""
        with self._path.open("rb") as file:
            magic = file.read(len(_MAGIC))
            if not _MAGIC.startswith(magic) and any(magic):  # a power failure can leave zeros
                raise Refused(f"{self._path} is no spool that this camrig reads: move it away")
            while len(header := file.read(_HEADER.size)) == _HEADER.size:
                length, checksum = _HEADER.unpack(header)
                if not length or crc32(body := file.read(length)) != checksum:
                    return
                self.size = file.tell()
                yield _decode(body)

    def add(self, entries: Iterable[Entry]) -> None:
        """After an OSError, none of them is added."""
        self._file.truncate(self.size)
        with self._path.open("ab") as file:
            file.write(b"" if self.size else _MAGIC)
            for body in map(_encode, entries):
                file.writelines([_HEADER.pack(len(body), crc32(body)), body])
            size = file.tell()
        self.size = size

    def clear(self) -> None:
        self.size = 0
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()
