"""What a camera films, and how it encodes it."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from camrig.units import format_rate


class Video(Struct, frozen=True):
    codec: str
    width: int
    height: int
    fps: float
    bitrate: int  # bits a second
    gop: int  # frames from one key frame to the next
    vbr: bool = False
    b_frames: bool = False

    @property
    def key_interval(self) -> int:
        """`gop`, except in MJPEG, where every frame stands alone."""
        return 1 if self.codec == "mjpeg" else self.gop


class Footage(Struct, frozen=True):
    """One clip to encode. Equal values share one cached file."""

    video: Video
    source: str | None = None  # a user's video file; without one, a synthetic scene
    scene: int = 0  # seeds the synthetic scene


class Appetite(NamedTuple):
    """Bits for each pixel of a frame. The limits come from encoding the synthetic scene."""

    least_key: float
    least_other: float
    usual: float
    most: float


CODECS = {
    "h264": Appetite(0.06, 0.002, 900_000 / (640 * 360 * 15), 4.0),
    "h265": Appetite(0.06, 0.002, 0.17, 2.0),
    "mjpeg": Appetite(0.18, 0.18, 0.87, 4.0),
}
# Bits that a frame spends on headers, whatever its size.
_KEY_HEADERS, _JPEG_HEADERS, _FRAME_HEADERS = 800, 5000, 250
_SIZES = [(3840, 2160), (1920, 1080), (1280, 720), (640, 360), (320, 180), (160, 90), (64, 64)]
_RATES = [60, 30, 25, 15, 10, 5, 2, 1]
# Each clip holds two GOPs at least, and all of it is encoded before a rig starts.
_LONGEST_GOP = 60.0


def default_bitrate(codec: str, width: int, height: int, fps: float) -> int:
    """A rate that gives a good picture, as a round number."""
    usual = int(float(f"{_appetite(codec).usual * width * height * fps:.2g}"))
    least, _ = _bitrates(Video(codec, width, height, fps, usual, gop=1))
    return max(usual, least)  # in a tiny picture the headers weigh more than the pixels


def smaller(video: Video, fps: float, gop: int) -> Video:
    """Half the size, and no wider than 640, at the usual bitrate for that."""
    scale = min(0.5, 640 / video.width)
    step = 8 if video.codec == "mjpeg" else 2  # RTP gives a JPEG's size in blocks
    sides = video.width, video.height
    width, height = (max(64, round(side * scale / step) * step) for side in sides)
    bitrate = default_bitrate(video.codec, width, height, fps)
    return Video(video.codec, width, height, fps, bitrate, gop, b_frames=video.b_frames)


def check(video: Video) -> None:
    """Raises ValueError, saying what to change, unless the video can be encoded as described."""
    _appetite(video.codec)
    size = f"{video.width}x{video.height}"
    if not (64 <= video.width <= 4096 and 64 <= video.height <= 4096):
        raise ValueError(f"the size {size} is out of range: each side takes 64 to 4096 pixels")
    if video.width % 2 or video.height % 2:
        even = f"{video.width // 2 * 2}x{video.height // 2 * 2}"
        raise ValueError(f"the size {size} has an odd side, which 4:2:0 cannot hold: use {even}")
    if not 0.1 <= video.fps <= 120:
        raise ValueError(f"{video.fps:g} fps is out of range: use 0.1 to 120")
    longest = int(_LONGEST_GOP * video.fps)
    if video.gop < 1 or video.key_interval > longest:
        raise ValueError(
            f"a gop of {video.gop} is out of range: use 1 to {longest} frames, "
            f"which is {_LONGEST_GOP:g} s at {video.fps:g} fps"
        )
    if _fits(video):
        return
    least, most = _bitrates(video)
    bound = f"at least {format_rate(least)}"
    if video.bitrate > most:
        bound = f"at most {format_rate(most)}"
    raise ValueError(
        f"{video.codec} at {size} and {video.fps:g} fps cannot meet {format_rate(video.bitrate)}: "
        f"use {', or '.join([bound, *_alternatives(video)])}"
    )


def _appetite(codec: str) -> Appetite:
    if codec not in CODECS:
        raise ValueError(f'no codec "{codec}": use one of {", ".join(CODECS)}')
    return CODECS[codec]


def _bitrates(video: Video) -> tuple[int, int]:
    """The lowest and the highest that the codec can meet, in whole kilobits."""
    appetite, pixels = CODECS[video.codec], video.width * video.height
    key = appetite.least_key * pixels + (_JPEG_HEADERS if video.codec == "mjpeg" else _KEY_HEADERS)
    other = appetite.least_other * pixels + _FRAME_HEADERS
    least = (other + (key - other) / video.key_interval) * video.fps
    most = appetite.most * pixels * video.fps
    return (int(least) // 1000 + 1) * 1000, (int(most) // 1000 + 1) * 1000


def _fits(video: Video) -> bool:
    least, most = _bitrates(video)
    return least <= video.bitrate <= most


def _alternatives(video: Video) -> Iterator[str]:
    """The nearest common size and frame rate that meet the bitrate, alone or else together."""
    sizes = sorted(_SIZES, key=lambda size: abs(size[0] * size[1] - video.width * video.height))
    rates = sorted(_RATES, key=lambda fps: abs(fps - video.fps))
    resized = {f"size {w}x{h}": replace(video, width=w, height=h) for w, h in sizes}
    size = next((name for name, other in resized.items() if _fits(other)), None)
    rate = next((f"{fps} fps" for fps in rates if _fits(replace(video, fps=fps))), None)
    if size or rate:
        yield from filter(None, (size, rate))
        return
    for name, other in resized.items():
        for fps in rates:
            if _fits(replace(other, fps=fps)):
                yield f"{name} at {fps} fps"
                return
