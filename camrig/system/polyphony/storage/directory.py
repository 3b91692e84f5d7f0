"""Storage in a directory, which may be shared over the network."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from stat import S_ISREG

from camrig.system.polyphony.storage.contract import Draft, Steps
from camrig.system.service import files, libc


class Directory:
    quick_to_list = True

    def __init__(self, path: str) -> None:
        self.location = os.path.realpath(path)

    def path(self, key: str) -> str:
        return f"{self.location}/{key}"

    def read(self, key: str) -> bytes:
        return Path(self.path(key)).read_bytes()

    def local(self, key: str) -> AbstractContextManager[str]:
        return nullcontext(self.path(key))

    def state(self, key: str) -> str | None:
        try:
            status = os.stat(self.path(key))
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise
            return None
        # Opening a named pipe would hold a worker for ever.
        return f"{status.st_size} {status.st_mtime_ns}" if S_ISREG(status.st_mode) else None

    def names(self, folder: str = "") -> set[str]:
        try:
            return set(os.listdir(self.path(folder)))
        except FileNotFoundError:
            return set()

    def walk(self) -> Iterator[tuple[str, str]]:
        def refuse(error: OSError) -> None:
            raise error

        for folder, _, names in os.walk(self.location, onerror=refuse):
            for name in names:
                key = os.path.join(folder, name).removeprefix(self.location).lstrip("/")
                yield key, self.state(key) or "missing"

    def write(self, key: str, data: bytes) -> None:
        path = Path(self.path(key))
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
            self.sync()
        files.write_atomically(path, data)

    @contextmanager
    def draft(self, folder: str, hidden: str) -> Iterator[Draft]:
        with _opened(self.path(hidden)) as descriptor:
            yield _Draft(self, folder, hidden, descriptor)

    def filled(self, folder: str) -> set[str]:
        keys: set[str] = set()
        with suppress(FileNotFoundError), os.scandir(self.path(folder)) as entries:
            for entry in entries:
                if entry.is_dir():
                    keys |= {f"{entry.name}/{key}" for key in self.filled(f"{folder}/{entry.name}")}
                elif not entry.name.startswith(".") and entry.stat().st_size:
                    keys.add(entry.name)
        return keys

    def sync(self) -> None:
        with _opened(self.location) as descriptor:
            libc.syncfs(descriptor)

    def remove(self, key: str) -> None:
        try:
            os.unlink(self.path(key))
        except FileNotFoundError:
            pass
        except IsADirectoryError:
            # Renamed first, so that no part of it is left under its name if we die.
            doomed = self.path(f".{secrets.token_hex(8)}.part")
            with suppress(FileNotFoundError):
                os.rename(self.path(key), doomed)
                shutil.rmtree(doomed, ignore_errors=True)

    def exclusive(self, key: str) -> AbstractContextManager[object]:
        path = Path(self.path(key))
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            with suppress(BlockingIOError):
                return files.lock(path)
            time.sleep(0.1)


class _Draft:
    """Holds its folder open: paths stay short, and `sync` hears of every write error since."""

    def __init__(self, out: Directory, folder: str, hidden: str, descriptor: int) -> None:
        self._out, self._folder, self._hidden, self._descriptor = out, folder, hidden, descriptor
        self._made = {""}  # folders within it
        self.device = os.fstat(descriptor).st_dev

    def save(self, key: str, data: bytes) -> None:
        if (within := key.rpartition("/")[0]) not in self._made:
            with suppress(FileExistsError):
                os.mkdir(within, dir_fd=self._descriptor)
            self._made.add(within)
        try:
            _create(key, data, self._descriptor)
        except FileExistsError:
            if Path(f"/proc/self/fd/{self._descriptor}/{key}").read_bytes() != data:
                # Another worker may be about to publish it, so it must never be short or unsynced.
                with open(staged := self._spare_path(), "xb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(staged, key, dst_dir_fd=self._descriptor)

    def _spare_path(self) -> str:
        return self._out.path(f"{self._hidden}.{secrets.token_hex(8)}")

    def saved(self) -> set[str]:
        return self._out.filled(self._hidden)

    def sync(self) -> None:
        libc.syncfs(self._descriptor)

    def publish(
        self, keys: Iterable[str], marker: str, text: bytes, check: Callable[[], None]
    ) -> Steps[None]:
        hidden, folder = self._out.path(self._hidden), self._out.path(self._folder)
        _create(staged := self._spare_path(), text)
        try:
            yield self
            check()
            try:
                os.rename(hidden, folder)
            except OSError:
                # Another attempt has published it, or it is what a user left of an older one.
                if not self._out.filled(self._folder).issuperset(keys):
                    self._out.remove(self._folder)
                    os.rename(hidden, folder)
            yield self
            os.replace(staged, self._out.path(marker))
        except Exception:
            Path(staged).unlink(missing_ok=True)
            raise
        yield self


@contextmanager
def _opened(folder: str) -> Iterator[int]:
    os.makedirs(folder, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _create(path: str, data: bytes, within: int | None = None) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=within)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)
