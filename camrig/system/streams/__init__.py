"""Persistent Temporal Streams: channels of items, put and got by time.

    with streams.open("data/") as store:          # or "tcp://host:7400"
        door = store.channel("door")
        door.put(b"...")
        items = door.get(streams.OLDEST, streams.NOW)

`aio` has the same for asyncio, `Writer` is for producers that must never wait, `video` says how
channels hold video, and `export` writes an interval of it as MP4.
"""

from camrig.system.streams import aio, video
from camrig.system.streams.backends import BACKENDS
from camrig.system.streams.backends.base import Backend, Place, Summary
from camrig.system.streams.blocking import Channel, Group, Store, open
from camrig.system.streams.clips import Clip, NoVideo, export
from camrig.system.streams.errors import (
    Closed,
    DamageWarning,
    Denied,
    Locked,
    NoSuchChannel,
    Refused,
    StorageError,
    StreamsError,
    Unreachable,
)
from camrig.system.streams.items import GAP, Item
from camrig.system.streams.pickling import HANDLERS, Handler
from camrig.system.streams.times import FOREVER, NEWEST, NOW, OLDEST, newest_after, next_after
from camrig.system.streams.writer import Writer

__all__ = [
    "BACKENDS",
    "FOREVER",
    "GAP",
    "HANDLERS",
    "NEWEST",
    "NOW",
    "OLDEST",
    "Backend",
    "Channel",
    "Clip",
    "Closed",
    "DamageWarning",
    "Denied",
    "Group",
    "Handler",
    "Item",
    "Locked",
    "NoSuchChannel",
    "NoVideo",
    "Place",
    "Refused",
    "StorageError",
    "Store",
    "StreamsError",
    "Summary",
    "Unreachable",
    "Writer",
    "aio",
    "export",
    "newest_after",
    "next_after",
    "open",
    "video",
]
