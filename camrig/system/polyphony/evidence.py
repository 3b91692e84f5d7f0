"""Turns a Swank alert into `ID/clip.mp4` and a zoomable contact sheet, from Streams."""

import math
import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import msgspec

from camrig.errors import UsageError
from camrig.system import streams
from camrig.system.polyphony.errors import Hopeless, Unavailable
from camrig.system.polyphony.handlers import EVIDENCE
from camrig.system.polyphony.storage import Storage, open_storage, syncing
from camrig.system.swank.alert import Alert

CLIP = "clip.mp4"
LONGEST = 600  # seconds of an alert, and of each margin around it
_SETTLING = 10  # seconds that footage may take to reach Streams
_BACKLOG = 5  # and that a recorder may take to send what it held while Streams was away

Margin = Annotated[float, msgspec.Meta(ge=0, le=LONGEST)]


class Export(msgspec.Struct):
    format: Literal[1]
    alert: Alert
    streams: str
    out: str
    margin: Margin  # seconds before and after the alert

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9a-f]{16}", self.alert.id):  # it names a folder
            raise ValueError(f"an alert's id is 16 hexadecimal digits, not {self.alert.id!r:.40}")
        if not 0 < self.alert.start <= self.alert.end < time.time() + LONGEST:
            raise ValueError("an alert's start and end are Unix seconds, in order, and in the past")


class Exporter:
    """Makes the tasks for alerts whose footage is in one store."""

    def __init__(self, store: str, out: str, margin: float = 10) -> None:
        if margin > LONGEST:
            raise UsageError(f"a margin may be up to {LONGEST}s, not {margin:g}s")
        if "://" in store and "@" in store:
            raise UsageError(
                "the token would be kept in the queue: give it to workers as CAMRIG_STREAMS_TOKEN"
            )
        if not store.startswith("tcp://") and not os.path.isdir(store := os.path.abspath(store)):
            raise UsageError(f'there is no store at "{store}": give a directory or tcp://HOST:PORT')
        self._settings = store, open_storage(out).location, margin

    def task(self, alert: bytes, origin: str = "the request") -> str:
        try:
            parsed = msgspec.json.decode(alert.decode("utf-8-sig"), type=Alert)
            return EVIDENCE + msgspec.json.encode(Export(1, parsed, *self._settings)).decode()
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{origin} is not an alert in Swank's JSON: {error}") from error


def handle(task: str) -> None:
    from camrig.system.polyphony import contact_sheet
    from camrig.system.polyphony.harmonic import page
    from camrig.system.polyphony.harmonic.handler import drafting
    from camrig.system.polyphony.harmonic.job import PRIVATE

    try:
        export = msgspec.json.decode(task.removeprefix(EVIDENCE), type=Export)
    except msgspec.DecodeError as error:
        raise Hopeless(f"not a task that `camrig system queue evidence` made: {error}") from error
    out = open_storage(f"{export.out}/{export.alert.id}")
    if out.state("index.html"):
        return
    with TemporaryDirectory() as scratch:
        clip = _save_clip(export, Path(scratch, CLIP), out)
        sheet = contact_sheet.make(Path(scratch, CLIP), clip, export.alert)
    try:
        with drafting(out, "sheet", sheet.size, f"{PRIVATE}/sheet") as pyramid:
            pyramid.draw(sheet.strips(range(sheet.size.height)))
            syncing.run(pyramid.publish()).result()
    except FileNotFoundError:
        # An alert that was delivered twice may be exported twice at once, into one draft.
        if not out.state("sheet.dzi"):
            raise
    out.remove(PRIVATE)
    page.write(out, {"sheet": sheet.size})


def _save_clip(export: Export, path: Path, out: Storage) -> streams.Clip:
    alert = export.alert
    # After an outage, the last picture that Swank judged before the threat may be hours old.
    start = max(alert.start, alert.end - LONGEST) - export.margin
    end = alert.end + export.margin
    if (early := end + _SETTLING - time.time()) > 0:
        raise Unavailable(f"the footage will be complete in {math.ceil(early)} s", after=early)
    try:
        with streams.open(export.streams, readonly=True) as store:
            channel = store.channel(alert.camera, create=False)
            channel.get_one(round(end * 1e9), streams.FOREVER, timeout=_BACKLOG)
            clip = streams.export(channel, round(start * 1e9), round(end * 1e9), path)
    except (streams.Unreachable, streams.Closed, streams.StorageError) as error:
        raise Unavailable(str(error)) from error
    out.write("alert.json", msgspec.json.encode(alert))
    out.write(CLIP, path.read_bytes())
    return clip
