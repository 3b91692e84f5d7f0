"""The group that a pickling handler is gathering, kept where it outlives the process.

The file is deleted once the group is stored, and is never synced. So the originals seldom leave the
kernel's cache, and the disk is spared, which is what pickling is for.
"""

import os
import struct

from camrig.system.streams.backends import records
from camrig.system.streams.backends.base import Backend, ignore
from camrig.system.streams.errors import StorageError
from camrig.system.streams.items import Item

_MAGIC = b"CRSGRP\0\1"  # the last byte is the format's version
_HEADER = struct.Struct("<8sQ")  # and the back end's last position when the group began


class Journal:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._path = backend.place.directory / "group.journal"
        self._descriptor: int | None = None
        self._size = 0

    def unstored(self) -> list[Item]:
        """What the file has and the back end lacks."""
        try:
            data = self._path.read_bytes()
        except FileNotFoundError:
            return []
        if len(data) < _HEADER.size or not data.startswith(_MAGIC[:-1]):
            return []
        magic, position = _HEADER.unpack_from(data)
        if magic != _MAGIC:
            raise StorageError(f"{self._path} has format {magic[-1]}: upgrade camrig")
        group = [item for _, _, item in records.decode(data[_HEADER.size :], _HEADER.size)]
        if self._backend.summary().end <= position:
            return group
        # The process died while it stored the group, pickled or as it was, or just afterwards.
        stored = 0
        for _, item in self._backend.since(position, ignore):
            if [item] != group[stored : stored + 1]:
                return []
            stored += 1
        return group[stored:]

    def add(self, item: Item) -> None:
        if self._descriptor is None:
            self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        header = b"" if self._size else _HEADER.pack(_MAGIC, self._backend.summary().end)
        buffers = [header, *records.encode(item, self._size + len(header))]
        end = self._size + sum(map(len, buffers))
        records.append(self._descriptor, buffers, self._size, end)
        self._size = end

    def clear(self) -> None:
        self.close()
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        self._size = 0
        if self._descriptor is not None:
            descriptor, self._descriptor = self._descriptor, None
            os.close(descriptor)
