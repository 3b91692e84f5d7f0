import pytest
from hypothesis import given
from hypothesis import strategies as st

from camrig.firmware_stubs import rtp_payloads, stamps
from camrig.firmware_stubs.clip import Clip
from tests.firmware_stubs.media import H264, H265, MJPEG, cached, decode

STAMPS = st.builds(
    stamps.Stamp,
    st.integers(0, 2**32 - 1),
    st.integers(0, 2**20 - 1),
    st.sampled_from(stamps.STREAMS),
    st.integers(0, 2**32 - 1),
    st.integers(0, 2**52 - 1),
)


@given(STAMPS, st.binary(), st.binary())
def test_a_stamp_is_read_back_from_among_any_bytes(stamp, before, after):
    written = stamps.write(stamp)
    assert len(written) == stamps.SIZE
    assert stamps.read(memoryview(before + written + after)) == stamp
    assert stamps.read(before + written[:-1]) is None


@pytest.mark.parametrize("video", [H264, H265, MJPEG], ids=lambda video: video.codec)
def test_a_stamp_leaves_the_pictures_of_every_loop_alone(video, tmp_path_factory):
    clip = Clip(cached(tmp_path_factory, video))
    for loop in clip.loops.values():
        frames = [clip.frame(index) for index in loop[:7]]
        stamped = [stamps.insert(frame, video.codec) for frame in frames]
        assert all(map(stamps.read, stamped))
        pairs = zip(decode(video.codec, frames), decode(video.codec, stamped), strict=True)
        assert [(one == other).all() for one, other in pairs] == [True] * len(frames)


def test_a_jpeg_of_any_length_keeps_its_stamp_in_one_rtp_packet(tmp_path_factory):
    jpeg = bytes(Clip(cached(tmp_path_factory, MJPEG)).frame(0))
    for extra in range(rtp_payloads.LARGEST):
        payloads = list(rtp_payloads.jpeg_fragments(jpeg[:-2] + bytes(extra) + jpeg[-2:]))
        assert stamps.read(payloads[-1])
        assert max(map(len, payloads)) <= rtp_payloads.LARGEST
