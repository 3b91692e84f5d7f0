import av
import numpy as np
import pytest

from camrig.firmware_stubs.encoding import encode
from camrig.firmware_stubs.rtp_payloads import units_of
from camrig.firmware_stubs.video import Video


@pytest.mark.parametrize("fps", [0.1, 10, 12.5, 29.97, 120])
def test_the_frame_rate_is_kept_and_needs_no_escape(fps):
    video = Video(codec="h264", width=64, height=64, fps=fps, bitrate=100_000, gop=1)
    (frame,) = encode([np.zeros((96, 64), np.uint8)], video)
    assert b"\0\0\3" not in units_of(frame.data, "h264")[0]
    decoder = av.CodecContext.create("h264", "r")
    assert decoder.decode(av.Packet(frame.data)) + decoder.decode(None)
    assert float(decoder.framerate) == pytest.approx(fps)
