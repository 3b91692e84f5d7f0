"""A data directory and the channels in it: DIR/channels/NAME/, each with a channel.json."""

import logging
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from camrig.errors import suggest
from camrig.system.service import files
from camrig.system.streams import description
from camrig.system.streams.backends.base import Place
from camrig.system.streams.errors import Closed, Locked, NoSuchChannel, Refused, StorageError
from camrig.system.streams.live import LiveChannel, Shared
from camrig.system.streams.pickling import make_handlers
from camrig.system.streams.settings import Settings

log = logging.getLogger(__name__)

MEMORY = 64 << 20
SYNC_EVERY = 1.0


def check_name(name: str) -> None:
    if not (isinstance(name, str) and name.isprintable() and 0 < len(quote(name, safe="")) <= 250):
        raise Refused(f"{name!r:.80} cannot name a channel: use short, printable text")


def _file_name(name: str) -> str:
    """No name leaves the directory: slashes and a first dot are escaped."""
    check_name(name)
    escaped = quote(name, safe="")
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped


def _is_channel(path: Path) -> bool:
    """One entry's trouble must not hide the others, nor keep them from being synced."""
    try:
        return description.is_saved(path) or bool(description.load(path, readonly=True))
    except (OSError, StorageError):
        return path.name != "lost+found"  # opening it will say what is wrong


def _close(channel: LiveChannel) -> None:
    try:
        channel.close()
    except OSError as error:  # an index can be rebuilt, so a full disk must not hide the real work
        log.error('channel "%s" was not closed cleanly: %s', channel.name, error)


class Directory:
    def __init__(
        self,
        path: Path,
        readonly: bool = False,
        memory: int = MEMORY,
        defaults: dict[str, Any] | None = None,
    ) -> None:
        """`defaults` are the settings of new channels, where their maker states none."""
        self.path, self.readonly = path, readonly
        self._root = path.absolute() / "channels"
        self._memory, self._shared = memory, Shared(memory // 4)
        self._defaults = Settings().but(defaults or {})
        self._channels: dict[str, LiveChannel] = {}
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._maintain, name="streams-upkeep", daemon=True)
        if readonly:
            if not self._root.is_dir():
                raise Refused(f"{path} holds no streams: give a data directory or tcp://HOST:PORT")
            return
        try:
            self._become_writer()
        except OSError as error:
            raise StorageError(f"cannot keep streams in {path}: {error}") from error

    def _become_writer(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root.mkdir(exist_ok=True)
        try:
            self._lock_file = files.lock(self.path / "lock")
        except BlockingIOError:
            raise Locked(
                f"{self.path} has a writer already: go through its server, or open it read-only"
            ) from None
        for path in (self._root.parent, self._root.parent.parent):
            files.sync_directory(path)
        self._keeper.start()

    def names(self) -> list[str]:
        return sorted(unquote(path.name) for path in self._root.iterdir() if _is_channel(path))

    def get(self, name: str) -> LiveChannel:
        return self._channels.get(name) or self._find(name) or self._missing(name)

    def _missing(self, name: str) -> LiveChannel:
        raise NoSuchChannel(f'no channel "{name}"; {suggest(name, self.names())}')

    def _find(self, name: str) -> LiveChannel | None:
        with self._lock:
            if self._closed.is_set():
                raise Closed("the store is closed")
            if name in self._channels:
                return self._channels[name]
            place = description.load(self._root / _file_name(name), self.readonly)
            return self._start(name, place) if place else None

    def _start(
        self, name: str, place: Place, describe: Callable[[Place], None] | None = None
    ) -> LiveChannel:
        channel = LiveChannel(name, place, self._shared)
        if describe:
            try:
                describe(place)
            except OSError:
                _close(channel)
                raise
        channel.drafted = not (self.readonly or description.is_saved(place.directory))
        self._channels[name] = channel
        self._shared.memory = self._memory // max(len(self._channels), 4)
        return channel

    def check_writable(self) -> None:
        if self.readonly:
            raise Refused(f"{self.path} was opened read-only")

    def ensure(self, name: str, changes: dict[str, Any]) -> LiveChannel:
        """The channel, which is made with these settings if it is missing."""
        if found := self._channels.get(name):
            return found
        with self._lock:
            if found := self._find(name):
                return found
            if self.readonly:
                return self._missing(name)
            settings = self._defaults.but(changes)
            directory = self._root / _file_name(name)
            directory.mkdir(exist_ok=True)
            describe = description.save if settings.sync else description.draft
            return self._start(name, Place(directory, secrets.token_hex(8), settings), describe)

    def configure(self, name: str, changes: dict[str, Any]) -> LiveChannel:
        self.check_writable()
        with self._lock:
            old = self.get(name).place
            settings = old.settings.but(changes)
            if settings.backend != old.settings.backend:
                raise Refused("a channel's back end cannot change: make another channel")
            make_handlers(settings.pickling)  # refuse a wrong name while nothing is disturbed
            _close(self._channels.pop(name))
            return self._start(name, replace(old, settings=settings), description.save)

    def delete(self, name: str) -> None:
        self.check_writable()
        with self._lock:
            channel = self.get(name)
            channel.discard()
            _close(self._channels.pop(name))
            if channel.persistence.backend.undeleted():  # only its directory says what they are
                where = channel.place.settings.backend
                raise StorageError(f'"{name}" still has items in {where}: delete it again later')
            shutil.rmtree(channel.place.directory)

    def _maintain(self) -> None:
        if self._closed.wait(SYNC_EVERY):
            return
        try:  # retention applies also to the channels that nobody asks for
            self._each(self.names(), self._find)
        except OSError as error:
            log.error("cannot list the channels in %s: %s", self.path, error)
        while not self._closed.is_set():
            began = time.monotonic()
            self._shared.gauge.turn()
            self._each(list(self._channels), lambda name: self.get(name).maintain())
            self._closed.wait(began + SYNC_EVERY - time.monotonic())

    def _each(self, names: list[str], tend: Callable[[str], object]) -> None:
        for name in names:
            try:
                tend(name)
            except Exception as error:  # one channel's trouble must not stop the others' syncing
                if self._closed.is_set():
                    return
                log.error('channel "%s": %s', name, error)

    def close(self) -> None:
        self._closed.set()
        if not self.readonly:
            self._keeper.join()
        with self._lock:
            while self._channels:
                _close(self._channels.popitem()[1])
        if not self.readonly:
            self._lock_file.close()
