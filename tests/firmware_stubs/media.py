"""Small clips, and ways to look at what is in them."""

import av
import numpy as np
import pytest

from camrig.firmware_stubs.footage import prepare
from camrig.firmware_stubs.video import Footage, Video

H264 = Video("h264", 160, 90, 10, 100_000, 5)
H265 = Video("h265", 160, 90, 5, 50_000, 5)
MJPEG = Video("mjpeg", 160, 90, 10, 300_000, 5)


def cached(tmp_path_factory, video):
    """The clip's path, in a cache that lasts for the test run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "clips"))
        return prepare([Footage(video)])[0]


def decode(codec, frames):
    """The grey pictures that a fresh decoder makes of these frames."""
    decoder = av.CodecContext.create({"h265": "hevc"}.get(codec, codec), "r")
    decoder.options = {"err_detect": "explode"}
    packets = [*(av.Packet(bytes(frame)) for frame in frames), None]
    return [grey(frame) for packet in packets for frame in decoder.decode(packet)]


def grey(frame):
    return frame.to_ndarray(format="gray").astype(int)


def changed(one, other):
    """The share of the picture that differs by far more than noise."""
    return np.mean(abs(one - other) > 50)


def packets(stream):
    return [stream[at : at + 188] for at in range(0, len(stream) - 187, 188)]


def assert_continuous(stream):
    last = {}
    for packet in packets(stream):
        assert packet[0] == 0x47
        pid, counter = int.from_bytes(packet[1:3]) & 0x1FFF, packet[3] & 15
        assert counter == (last.get(pid, counter - 1) + 1) % 16
        last[pid] = counter
    assert len(last) == 3
