"""Short videos, recorded as a camera's stream would be."""

import io
from fractions import Fraction

import av
import numpy as np

from camrig.system.streams import GAP, Item

FPS, GOP, SECONDS = 10, 20, 12
SECOND = 10**9
START = 1_700_000_000 * SECOND


def film(container, codec="libx264", b_frames=0, options=None):
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=options) as output:
        tuning = f"keyint={GOP}:min-keyint={GOP}:scenecut=0:bframes={b_frames}:log-level=0"
        private = {} if codec == "mjpeg" else {f"{codec[3:]}-params": tuning + ":open-gop=0"}
        stream = output.add_stream(codec, rate=FPS, options=private)
        stream.width, stream.height = 96, 64
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        noise = np.random.default_rng(1).integers(0, 255, (64, 96, 3), np.uint8)
        for n in range(FPS * SECONDS):
            frame = av.VideoFrame.from_ndarray(np.roll(noise, n // 2, 1) // 2 + n, "rgb24")
            frame.pts, frame.time_base = n, Fraction(1, FPS)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


def pieces(data, mark, start=START):
    """Cut at arbitrary bytes, once a second."""
    size = len(data) // SECONDS + 1
    return [
        Item(start + (n + 1) * SECOND, data[n * size :][:size], mark | (0 if n else GAP))
        for n in range(SECONDS)
    ]


def decoded(source):
    """Each picture's time in seconds, and its pixels."""
    with av.open(io.BytesIO(source) if isinstance(source, bytes) else source) as container:
        return [(f.time, f.to_ndarray().tobytes()) for f in container.decode(video=0)]


def pixels(source):
    return [picture for _, picture in decoded(source)]
