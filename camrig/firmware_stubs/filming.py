"""Makes a clip's loops."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from camrig.firmware_stubs import intruder, scene, source
from camrig.firmware_stubs.clip import Frame
from camrig.firmware_stubs.encoding import encode
from camrig.firmware_stubs.picture import Picture, resized
from camrig.firmware_stubs.video import Footage, Video, smaller

_LAP = 12.0  # seconds for the intruder to cross and come back, and so the synthetic scene's loop
_WARM_UP = 4.0  # seconds that rate control takes to settle


def film(footage: Footage) -> Iterator[Iterator[Frame]]:
    """Each of `clip.LOOPS`, to be used up in turn."""
    video = footage.video
    gop = video.key_interval
    # GOPs come in pairs, because neighbouring IDR pictures must differ in idr_pic_id (H.264,
    # 7.4.3), which x264 alternates.
    lap = 2 * gop * max(1, round(_LAP * video.fps / (2 * gop)))

    def quiet() -> Iterator[Picture]:
        if footage.source is None:
            return scene.pictures(video.width, video.height, footage.scene, lap)
        return source.pictures(Path(footage.source), video, 2 * gop)

    length = 0

    def counted() -> Iterator[Frame]:
        nonlocal length
        for frame in _settled(quiet, video):
            length += 1
            yield frame

    def intruded() -> Iterator[Picture]:
        # A quarter of a GOP ahead, the key frames on the way back fall between those going out.
        for count, picture in enumerate(quiet()):
            yield intruder.draw(picture, (count + gop / 4) / min(lap, length))

    yield counted()
    yield _settled(intruded, video)
    short = max(gop, 2)
    yield encode([next(quiet())] * short, video, frozen=True)
    other = smaller(video, video.fps, video.gop)
    if other.width == video.width:  # it cannot shrink
        other = replace(other, width=2 * video.width)
    other = replace(other, bitrate=min(other.bitrate, video.bitrate))
    yield encode((resized(it, other.width, other.height) for it in islice(quiet(), short)), other)


def _settled(pictures: Callable[[], Iterator[Picture]], video: Video) -> Iterator[Frame]:
    """Discards a warm-up, since an encoder's first GOPs look different and would mark the loop."""
    gop = video.key_interval
    count = 0 if video.codec == "mjpeg" else gop * math.ceil(_WARM_UP * video.fps / gop)
    endless = chain.from_iterable(iter(pictures, None))
    return islice(encode(chain(islice(endless, count), pictures()), video), count, None)
