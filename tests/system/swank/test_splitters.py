import random
from contextlib import suppress

import numpy as np
import pytest
import simplejpeg
from hypothesis import given, settings
from hypothesis import strategies as st

from camrig.system.swank.pictures import Decoder
from camrig.system.swank.splitters import MAX_PICTURE, MotionJpeg, choose_splitter
from tests.system.swank.world import CONTENT_TYPES, scene, video


@pytest.mark.parametrize("packing", CONTENT_TYPES)
@settings(max_examples=30)
@given(skipped=st.integers(0, 20_000), step=st.integers(1, 200) | st.integers(200, 9000))
def test_a_whole_picture_is_found_wherever_reads_fall(packing, skipped, step):
    data = video(packing, False) * 3
    splitter = choose_splitter(CONTENT_TYPES[packing], data)
    splitter.skip(data[:skipped])
    pieces = (data[at : at + step] for at in range(skipped, len(data), step))
    picture = next(filter(None, map(splitter.feed, pieces)))
    grey = Decoder().decode(splitter.packing, picture).grey
    scale = 320 // grey.shape[1]
    assert np.abs(grey.astype(int) - scene(0)[::scale, ::scale]).mean() < 10


@pytest.mark.parametrize("packing", CONTENT_TYPES)
@given(seed=st.integers())
def test_a_damaged_stream_raises_nothing_but_value_error(packing, seed):
    chance = random.Random(seed)
    data = bytearray(video(packing, False)[:20_000])
    for _ in range(20):
        data[int(chance.random() ** 3 * len(data))] = chance.randrange(256)
    if picture := choose_splitter(CONTENT_TYPES[packing], b"").feed(bytes(data)):
        with suppress(ValueError):
            Decoder().decode(packing, picture).jpeg()


@pytest.mark.parametrize("packing", ["mpegts", "annexb"])
def test_h264_is_recognised_without_a_content_type(packing):
    assert choose_splitter("application/octet-stream", video(packing, False)).packing == packing


def test_a_web_page_is_no_video():
    with pytest.raises(ValueError, match="text/html"):
        choose_splitter("text/html", b"<html>")


def test_a_thumbnail_does_not_end_a_jpeg():
    plain = simplejpeg.encode_jpeg(scene(0)[..., None], colorspace="gray")
    jpeg = plain[:2] + b"\xff\xe1\x00\x07\xff\xd8\xff\xff\xd9" + plain[2:]
    assert MotionJpeg().feed(b"--frame\r\n\r\n" + jpeg + b"\r\n") == jpeg


def test_a_picture_without_end_is_refused():
    with pytest.raises(ValueError, match="larger than"):
        MotionJpeg().feed(b"\xff\xd8\xff\xda" + bytes(MAX_PICTURE))
