"""A clip's pictures side by side, each with its time, and the alert's region outlined."""

import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import av
import pyvips

from camrig.system.polyphony.harmonic.images import Picture, Streamed
from camrig.system.streams import Clip
from camrig.system.swank.alert import Alert

_PICTURES, _WIDEST = 25, 1920  # which bounds the memory at about 160 MB
_OUTLINE = [255, 0, 0]


def make(path: Path, clip: Clip, alert: Alert) -> Picture:
    start, step = clip.start / 1e9, (clip.end - clip.start) / 1e9 / (_PICTURES - 1)
    # The marks are evenly spaced, and one of them is the moment that Swank saw the threat.
    due = alert.end - math.floor((alert.end - start) / step) * step if step else start
    cells: list[Any] = []
    with av.open(path) as container:
        for frame in container.decode(video=0):
            taken = start + frame.time
            if taken >= due - 0.001 or not cells:
                cells.append(_cell(frame, taken, alert, abs(taken - alert.end) <= step / 2))
                while step and due - 0.001 <= taken:
                    due += step
    if not cells:
        raise ValueError("the clip has no picture that can be decoded")
    return Streamed(pyvips.Image.arrayjoin(cells, across=math.ceil(len(cells) ** 0.5), shim=8))


def _cell(frame: av.VideoFrame, taken: float, alert: Alert, shows_threat: bool) -> Any:
    scale = min(_WIDEST / frame.width, 1)
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(format="rgb24", width=width, height=height)
    image = pyvips.Image.new_from_array(pixels, interpretation="srgb")
    if shows_threat and alert.region:
        sides = zip(alert.region, (width - 1, height - 1) * 2, strict=True)
        left, top, right, bottom = (round(min(max(share, 0), 1) * side) for share, side in sides)
        for inset in range(3):
            box = left + inset, top + inset, right - left - 2 * inset, bottom - top - 2 * inset
            image = image.draw_rect(_OUTLINE, *box)
    when = datetime.fromtimestamp(taken, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")[:-5]
    label = pyvips.Image.text(f"{when} UTC", dpi=max(width // 6, 50))
    return image.join(label, "vertical", expand=True, shim=4)
