"""Keeps a copy of a directory that programs are writing to."""

import errno
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

_PARTIAL = ".camrig-copying"
_CHANGED_MEANWHILE = FileNotFoundError, NotADirectoryError, IsADirectoryError


def _copy_data(source: Path, copy: Path, size: int) -> None:
    """Holes stay holes, or a sparse file could outgrow the disk that it came from."""
    with open(source, "rb", 0) as reader, open(copy, "wb", 0) as writer:
        at = 0
        try:
            while (at := reader.seek(at, os.SEEK_DATA)) < size:
                end = min(reader.seek(at, os.SEEK_HOLE), size)
                writer.seek(at)
                at += os.sendfile(writer.fileno(), reader.fileno(), at, end - at)
        except OSError as error:
            if error.errno != errno.ENXIO:  # no more data
                raise
        writer.truncate(size)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Mirror:
    def __init__(self, source: Path, copy: Path) -> None:
        self._source, self._copy = source, copy
        self._copied: dict[Path, tuple[int, ...]] = {}

    def update(self) -> None:
        """Copies what has changed, and removes its own copies of what has gone."""
        found: dict[Path, os.stat_result] = {}
        for directory, directories, files in os.walk(self._source):
            for name in directories + files:
                with suppress(*_CHANGED_MEANWHILE):
                    path = Path(directory, name)
                    found[path.relative_to(self._source)] = path.lstat()
        for gone in sorted(self._copied.keys() - found.keys(), reverse=True):
            _remove(self._copy / gone)
            del self._copied[gone]
        names: dict[int, Path] = {}
        for path, status in found.items():
            version = status.st_ino, status.st_size, status.st_ctime_ns
            first = names.setdefault(status.st_ino, path)
            if self._copied.get(path) != version:
                with suppress(*_CHANGED_MEANWHILE):
                    self._copy_one(path, status, first)
                    self._copied[path] = version

    def _copy_one(self, path: Path, status: os.stat_result, first_name: Path) -> None:
        source, copy, partial = self._source / path, self._copy / path, self._copy / _PARTIAL
        if stat.S_ISDIR(status.st_mode):
            if copy.is_symlink() or not copy.is_dir():
                copy.unlink(missing_ok=True)
                copy.mkdir()
            return
        partial.unlink(missing_ok=True)
        if stat.S_ISLNK(status.st_mode):
            partial.symlink_to(source.readlink())
        elif not stat.S_ISREG(status.st_mode):
            return
        elif first_name != path:
            partial.hardlink_to(self._copy / first_name)
        else:
            _copy_data(source, partial, status.st_size)
            partial.chmod(status.st_mode & 0o777)
            os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
        if copy.is_dir():
            _remove(copy)
        partial.replace(copy)
