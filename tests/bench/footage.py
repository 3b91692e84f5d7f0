"""Made-up runs with cameras that film, and real files of their stamped frames."""

from fractions import Fraction
from functools import cache

import av

from camrig.emulator import events as e
from camrig.firmware_stubs import stamps
from tests.bench.records import ZERO, Story

RUN, FPS, GOP = 0xC0FFEE, 10, 5
FIRST = 500  # the serial that is captured at time zero
CAMERAS = ["gate-1", "gate-2"]
NVR = "10.1.0.2"


def frames(start, end):
    return range(FIRST + round(start * FPS), FIRST + round(end * FPS))


@cache
def gop(codec):
    encoder = av.CodecContext.create({"h264": "libx264", "h265": "libx265"}.get(codec, codec), "w")
    encoder.width = encoder.height = 64
    encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    encoder.time_base = Fraction(1, FPS)
    encoder.options = {"tune": "zerolatency", "x265-params": "log-level=none"}
    packets = []
    for number in range(GOP):
        picture = av.VideoFrame(64, 64, encoder.pix_fmt)
        for plane in picture.planes:
            plane.update(bytes([40 * number]) * plane.buffer_size)
        picture.pts = number
        packets += encoder.encode(picture)
    return [bytes(packet) for packet in packets + encoder.encode()]


def stamped(codec, camera, serial, run=RUN, stream="main"):
    stamp = stamps.write(stamps.Stamp(run, CAMERAS.index(camera), stream, serial, 0))
    return stamps.insert(gop(codec)[serial % GOP], codec, stamp)


def write(path, camera, serials, codec="h264", options=None, **stamp):
    """With no camera, the frames have no stamps."""
    path.parent.mkdir(parents=True, exist_ok=True)
    raw = path.with_name("raw")
    raw.write_bytes(
        b"".join(
            stamped(codec, camera, serial, **stamp) if camera else gop(codec)[serial % GOP]
            for serial in serials
        )
    )
    with (
        av.open(str(raw), format=codec.replace("h265", "hevc")) as source,
        av.open(f"file:{path}", "w", options=options) as sink,
    ):
        track = sink.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(each for each in source.demux() if each.size):
            packet.pts = packet.dts = number
            packet.duration, packet.time_base, packet.stream = 1, Fraction(1, FPS), track
            sink.mux(packet)
    raw.unlink()
    return path


class Film(Story):
    def __init__(self, directory):
        super().__init__(directory)
        self.nvr = directory / "hosts" / "nvr"
        epoch = ZERO - FIRST / FPS + 0.001
        timelines = [
            e.Timeline(camera, number, stream, epoch, FPS, GOP)
            for number, camera in enumerate(CAMERAS)
            for stream in stamps.STREAMS
        ]
        self.add(-1.5, e.Filming(RUN, 0, timelines))

    def store(self, name, camera, *periods, **options):
        write(self.nvr / name, camera, [n for each in periods for n in frames(*each)], **options)
        return self

    def turns(self, camera, *fates, viewer=1):
        """Each fate is a time and what became of frames from then on."""
        turns = [e.Turn(camera, "main", NVR, viewer, frames(at, at).start, f) for at, f in fates]
        return self.add(fates[0][0], e.Turns(turns))
