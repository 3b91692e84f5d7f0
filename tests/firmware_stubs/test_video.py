import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from camrig.firmware_stubs.video import CODECS, Video, check, default_bitrate

USUAL = Video("h264", 640, 360, 15, 900_000, 30)


def test_the_usual_default():
    assert default_bitrate("h264", 640, 360, 15) == 900_000


@given(
    codec=st.sampled_from(list(CODECS)),
    width=st.integers(32, 2048),
    height=st.integers(32, 2048),
    fps=st.floats(0.5, 120),
)
def test_a_default_bitrate_is_accepted(codec, width, height, fps):
    size = 2 * width, 2 * height
    check(Video(codec, *size, fps, default_bitrate(codec, *size, fps), 30))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"codec": "vp9"}, '"vp9".*h264, h265, mjpeg'),
        ({"width": 641}, "use 640x360"),
        ({"height": 2}, "64 to 4096"),
        ({"fps": 0}, "0.1 to 120"),
        ({"fps": float("nan")}, "0.1 to 120"),
        ({"gop": 0}, "1 to 900"),
        ({"gop": 901}, "1 to 900"),
        ({"bitrate": 10**9}, "at most"),
        ({"bitrate": 1}, "at least"),
    ],
)
def test_impossible_settings_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        check(replace(USUAL, **change))


def test_a_refused_bitrate_names_a_size_and_a_frame_rate_that_work():
    video = replace(USUAL, codec="mjpeg", bitrate=200_000)
    with pytest.raises(ValueError, match="cannot meet 200kbit") as refusal:
        check(video)
    width, height, fps = re.search(r"size (\d+)x(\d+), or (\d+) fps", str(refusal.value)).groups()
    check(replace(video, width=int(width), height=int(height)))
    check(replace(video, fps=int(fps)))
