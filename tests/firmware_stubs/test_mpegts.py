import io
import json
import subprocess

import av
import pytest

from camrig.firmware_stubs import stamps
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.mpegts import TransportStream
from camrig.firmware_stubs.quirk import Quirks
from tests.firmware_stubs.media import H264, H265, assert_continuous, cached
from tests.support import require

STAMP = stamps.write(stamps.Stamp(0xABCDEF12, 7, "sub", 123456, 1_800_000_000_000_001))


def demuxed(stream):
    options = {"fflags": "+noparse+nofillin"}
    with av.open(io.BytesIO(stream), format="mpegts", options=options) as container:
        return [packet for packet in container.demux() if packet.size]


def test_frames_of_every_size_come_out_as_they_went_in(tmp_path_factory):
    real = Clip(cached(tmp_path_factory, H264))  # to get past the demuxer's probing
    frames = [bytes(real.frame(n)) for n in range(real.length)]
    for size in [*range(1, 600), *range(65300, 65475)]:  # the stamp falls at every place too
        frames.append(b"\xff" * (size % 200) + b"\0\0\1\x41" + b"\x07" * size)

    class Frames(list):
        video, gop, frame = H264, 5, list.__getitem__

    muxer = TransportStream(Frames(frames)).muxer(Quirks())
    stream = b"".join(muxer.wrap(n, n, STAMP) for n in range(len(frames)))
    assert_continuous(stream)
    assert [bytes(packet) for packet in demuxed(stream)] == [
        stamps.insert(frame, "h264", STAMP) for frame in frames
    ]


def test_time_runs_on_when_the_33_bit_clock_wraps(tmp_path_factory):
    muxer = TransportStream(Clip(cached(tmp_path_factory, H264))).muxer(Quirks())
    muxer.wrap(0, 0, STAMP)
    stream = b"".join(muxer.wrap(n, 2**33 // 9000 - 20 + n, STAMP) for n in range(40))
    times = [packet.pts for packet in demuxed(stream)]
    assert [time - times[0] for time in times] == list(range(0, 40 * 9000, 9000))


@pytest.mark.parametrize("output", ["copy.mp4", "copy.mkv"])
@pytest.mark.parametrize("video", [H264, H265], ids=lambda video: video.codec)
def test_ffmpeg_copies_loops_and_switches_without_a_warning(
    video, output, tmp_path, tmp_path_factory
):
    clip = Clip(cached(tmp_path_factory, video))
    muxer, count = TransportStream(clip).muxer(Quirks()), 3 * clip.length
    indexes = [n % clip.length + clip.length * (n // clip.gop % 5 > 2) for n in range(count)]
    stream = b"".join(muxer.wrap(index, serial, STAMP) for serial, index in enumerate(indexes, 777))
    assert_continuous(stream)
    copy = [require("ffmpeg"), "-v", "warning", "-i", "-", "-c", "copy", tmp_path / output]
    assert subprocess.run(copy, input=stream, capture_output=True, check=True).stderr == b""
    show = ["-v", "warning", "-of", "json", "-count_frames", "-show_streams", "-show_format"]
    probed = subprocess.run([require("ffprobe"), *show, tmp_path / output], capture_output=True)
    assert probed.stderr == b""
    found = json.loads(probed.stdout)
    assert found["streams"][0]["r_frame_rate"] == f"{video.fps}/1"
    assert int(found["streams"][0]["nb_read_frames"]) == count
    assert float(found["format"]["duration"]) == pytest.approx(count / video.fps, abs=0.01)
