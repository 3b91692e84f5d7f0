"""Copies of another server's channels, pulled once and then served like any other."""

import logging
import threading
import time
from collections import Counter
from fnmatch import fnmatchcase
from typing import Literal

import msgspec
from zlib_ng.zlib_ng import crc32

from camrig.system.service.backoff import Backoff
from camrig.system.service.files import write_atomically
from camrig.system.streams import requests
from camrig.system.streams.backends.base import ignore
from camrig.system.streams.directory import Directory
from camrig.system.streams.errors import NoSuchChannel, Refused, StreamsError
from camrig.system.streams.items import Item, after_gap
from camrig.system.streams.links import Remote, Token, is_url
from camrig.system.streams.live import LiveChannel
from camrig.system.streams.pages import Page

log = logging.getLogger(__name__)

_TIMEOUT = 4.0  # short: after a partition, a new connection is quicker than TCP's own back-off
_LIST_EVERY = 2.0
_SAVE_EVERY = 10.0


class _Progress(msgspec.Struct):
    """The source up to `theirs` is safely in the copy, before `ours`."""

    source: str = ""  # the channel's id
    theirs: int = 0
    ours: int = 0
    format: Literal[1] = 1


def _fingerprint(item: Item) -> tuple[int, int]:
    return item.timestamp, crc32(item.data)


class _Copy:
    def __init__(self, channel: LiveChannel, source: str) -> None:
        self._channel, self._path = channel, channel.place.directory / "replica.json"
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=_Progress)
        except (FileNotFoundError, msgspec.DecodeError):
            saved = _Progress()
        if saved.source != source:
            saved = _Progress(source)
        self.position = self._saved = saved.theirs
        self._source, self._saved_at = source, time.monotonic()
        # What was copied after the last save will come again.
        self._extra = Counter(_fingerprint(i) for _, i in channel.backend.since(saved.ours, ignore))

    def add(self, page: Page) -> None:
        fresh = []
        for item in page.items:
            if self._extra and self._extra[mark := _fingerprint(item)]:
                self._extra.subtract([mark])
            else:
                fresh.append(item)
        if page.damage and fresh:
            log.warning("%s", page.damage[0])
            fresh[0] = after_gap(fresh[0])
        self._channel.put(fresh)
        self.position = page.end
        if not page.more:
            self._extra.clear()
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            self.save()

    def save(self) -> None:
        if self.position != self._saved and not self._extra:
            self._channel.sync()
            progress = _Progress(self._source, self.position, self._channel.backend.summary().end)
            write_atomically(self._path, msgspec.json.encode(progress))
            self._saved, self._saved_at = self.position, time.monotonic()


class Replicator:
    """Keeps a copy of each channel that matches `tcp://HOST:PORT/PATTERN`, now or later."""

    def __init__(self, directory: Directory, url: str, token: Token) -> None:
        server, _, self._pattern = url.removeprefix("tcp://").partition("/")
        if not is_url(url) or not self._pattern:
            raise Refused("name what to replicate like tcp://HOST:PORT/gate-*")
        self._directory, self._source = directory, Remote(server, token, _TIMEOUT)
        self._stopping = threading.Event()
        self._pullers: dict[str, threading.Thread] = {}
        self._finder = threading.Thread(target=self._find, daemon=True)
        self._finder.start()

    def _find(self) -> None:
        trouble = ""
        while not self._stopping.is_set():
            try:
                names = self._source.call(requests.Names())
                names = [n for n in names if n == self._pattern or fnmatchcase(n, self._pattern)]
                news = "" if names else f'it has no channel like "{self._pattern}" yet'
            except StreamsError as error:
                names, news = [], str(error)
            if news != trouble:
                log.warning("replicating %s: %s", self._source.address, news or "going on")
            trouble = news
            self._pullers = {name: t for name, t in self._pullers.items() if t.is_alive()}
            for name in set(names) - self._pullers.keys():
                self._pullers[name] = threading.Thread(target=self._keep, args=[name], daemon=True)
                self._pullers[name].start()
            self._stopping.wait(_LIST_EVERY)

    def _keep(self, name: str) -> None:
        backoff, trouble = Backoff(first=0.1, cap=2, steady=2), ""
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._pull(name)
            except NoSuchChannel:
                log.warning('"%s" was deleted at its source; the copy stays', name)
                return
            except (StreamsError, OSError) as error:
                if str(error) != trouble and not self._stopping.is_set():
                    log.warning('replicating "%s": %s', name, error)
                trouble = str(error)
                self._stopping.wait(backoff.after(time.monotonic() - began))

    def _pull(self, name: str) -> None:
        info: requests.Identity = self._source.call(requests.Open(name))
        limits = {"max_size": info.settings.max_size, "max_age": info.settings.max_age}
        stated = {key: value for key, value in limits.items() if value}
        kind = {"replica": True, "pickled": info.settings.pickled}
        channel = self._directory.ensure(name, stated | kind)
        if not channel.place.settings.replica:
            raise Refused("a channel of that name was made here, and is left alone")
        if info.settings.pickled and not channel.place.settings.pickled:
            channel = self._directory.configure(name, kind)
        copy = _Copy(channel, info.id)
        while not self._stopping.is_set():
            since = requests.Since(name, info.id, copy.position, requests.MAX_WAIT)
            try:
                page = self._source.call(since)
            except StreamsError:
                copy.save()  # so that nothing crosses the WAN twice
                raise
            copy.add(page)
        copy.save()

    def close(self) -> None:
        self._stopping.set()
        deadline = time.monotonic() + 2 * requests.MAX_WAIT
        for thread in [self._finder, *self._pullers.copy().values()]:
            thread.join(deadline - time.monotonic())
        self._source.close()
