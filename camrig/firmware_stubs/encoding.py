"""Pictures into frames at a bitrate, the way a camera's encoder makes them."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av

from camrig.firmware_stubs.clip import Frame
from camrig.firmware_stubs.picture import Picture, to_frame, to_jpeg
from camrig.firmware_stubs.sps import with_fine_ticks
from camrig.firmware_stubs.video import Video

_STILL_QUALITY = 75
_FROZEN_QUANTISER = 30
_QUALITIES = range(1, 101)


def encode(pictures: Iterable[Picture], video: Video, frozen: bool = False) -> Iterator[Frame]:
    """One frame for each picture, with a key frame at every `video.key_interval`.

    `frozen` holds the quality still, or rate control would keep changing an unchanging picture.
    """
    if video.codec == "mjpeg":
        return _jpegs(pictures, video, steady=frozen or video.vbr)
    return _access_units(pictures, video, _encoder(video, frozen))


def _access_units(
    pictures: Iterable[Picture], video: Video, encoder: av.VideoCodecContext
) -> Iterator[Frame]:
    stills: deque[bytes | None] = deque()  # of the pictures that the encoder still holds

    def packets() -> "Iterator[av.Packet[av.VideoStream]]":
        for count, picture in enumerate(pictures):
            wanted = count % video.gop % max(1, int(video.fps)) == 0
            stills.append(to_jpeg(picture, _STILL_QUALITY) if wanted else None)
            frame = to_frame(picture)
            frame.pts = count
            yield from encoder.encode(frame)
        yield from encoder.encode(None)

    for count, packet in enumerate(packets()):
        data = bytes(packet)
        if video.codec == "h264" and packet.is_keyframe:
            data = with_fine_ticks(data, encoder.framerate)
        yield Frame(data, stills.popleft(), (packet.pts or 0) - count)


def _encoder(video: Video, frozen: bool) -> av.VideoCodecContext:
    kbit = max(1, round(video.bitrate / 1000))
    peak = 2 * kbit if video.vbr else kbit
    settings = {
        "keyint": video.gop,
        "min-keyint": video.gop,
        "scenecut": 0,
        "open-gop": 0,
        "bframes": int(video.b_frames),
        "b-adapt": 0,
        "repeat-headers": 1,
        "aud": 1,  # H.222.0, 2.14.1: a transport stream needs access unit delimiters
        "bitrate": kbit,
        "vbv-maxrate": peak,
        "vbv-bufsize": round(peak * max(1, 2 / video.fps)),
        "vbv-init": 0.5,  # where rate control settles; from a fuller start a short loop overshoots
    }
    if frozen:
        settings |= {"qpmin": _FROZEN_QUANTISER, "qpmax": _FROZEN_QUANTISER, "aq-strength": 0}
    if video.codec == "h264":
        # `stitchable` keeps the parameter sets independent of the pictures, so loops can be mixed.
        settings |= {"stitchable": 1, "force-cfr": 1, "filler": int(not video.vbr)}
        library, preset, quiet = "x264", "veryfast", ""
    else:
        settings |= {"info": 0, "strict-cbr": int(not video.vbr), "frame-threads": 1}
        library, preset, quiet = "x265", "ultrafast", ":log-level=none"
    encoder = av.CodecContext.create(f"lib{library}", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = video.width, video.height, "yuv420p"
    encoder.framerate = rate = Fraction(video.fps).limit_denominator(1001)
    encoder.time_base = 1 / rate
    encoder.bit_rate = kbit * 1000
    encoder.thread_count = 1  # rate control is repeatable only on one thread
    parameters = ":".join(f"{name}={value}" for name, value in settings.items())
    encoder.options = {"preset": preset, f"{library}-params": parameters + quiet}
    return encoder


def _jpegs(pictures: Iterable[Picture], video: Video, steady: bool) -> Iterator[Frame]:
    budget = video.bitrate / 8 / video.fps
    quality, debt = 0, 0.0
    for picture in pictures:
        quality = quality or _quality_for(picture, budget)
        jpeg = to_jpeg(picture, quality)
        yield Frame(jpeg, jpeg)
        if steady:
            continue
        # Steer only while both this frame and the running total are off, or the quality swings.
        excess = len(jpeg) - budget
        debt = max(-3 * budget, min(3 * budget, debt + excess))
        if excess * debt > 0 and abs(debt) > budget / 2:
            stepped = quality + (1 if excess < 0 else -1)
            quality = stepped if stepped in _QUALITIES else quality


def _quality_for(picture: Picture, size: float) -> int:
    return max(1, bisect_left(_QUALITIES, size, key=lambda q: len(to_jpeg(picture, q))))
