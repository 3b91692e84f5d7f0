import io
import random
from contextlib import suppress

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camrig.system.swank import pictures
from camrig.system.swank.chunked import Dechunker
from camrig.system.swank.frames import MAX_FRAME
from camrig.system.swank.splitters import MotionJpeg, choose_splitter
from tests.system.swank.world import CONTENT_TYPES, GOP, jpeg, scene, video

STEPS = st.integers(20, 200) | st.integers(200, 9000)
PLAIN = jpeg(scene(0))
WITH_THUMBNAIL = PLAIN[:2] + b"\xff\xe1\x00\x07\xff\xd8\xff\xff\xd9" + PLAIN[2:]


def pieces(data, step):
    return [data[at : at + step] for at in range(0, len(data), step)]


def split(splitter, data, step):
    return [frame for piece in pieces(data, step) for frame in splitter.feed(piece)]


@pytest.mark.parametrize("packing", ["mpegts", "annexb"])
@settings(max_examples=15)
@given(step=STEPS)
def test_frames_are_those_that_ffmpeg_finds_wherever_reads_fall(packing, step):
    data = video(packing, True)
    with av.open(io.BytesIO(data)) as file:
        expected = [(bytes(one).strip(b"\0"), one.is_keyframe) for one in file.demux() if one.size]
    frames = split(choose_splitter("application/octet-stream", data), data, step)
    assert [(one.data.strip(b"\0"), one.key) for one in frames] == expected[:-1]


@pytest.mark.parametrize("packing", CONTENT_TYPES)
@settings(max_examples=30)
@given(seed=st.integers(), step=STEPS)
def test_a_damaged_stream_raises_only_value_error_and_recovers(packing, seed, step):
    chance, whole = random.Random(seed), video(packing, False)
    data = bytearray(whole[chance.randrange(3) * 99 : 20_000])
    for _ in range(20):
        data[int(chance.random() ** 3 * len(data))] = chance.randrange(256)
    splitter = choose_splitter(CONTENT_TYPES[packing], b"")
    keys = [one.data for one in split(splitter, bytes(data) + whole, step) if one.key]
    with suppress(ValueError):
        pictures.decode(splitter.codec, keys[:1])
    assert len(keys) >= GOP
    assert pictures.decode(splitter.codec, keys[-1:]).full().width == 320


def test_a_web_page_is_no_video():
    with pytest.raises(ValueError, match="text/html"):
        choose_splitter("text/html", b"<html>")


@pytest.mark.parametrize(
    "part",
    [
        b"%b",
        b"--myboundary\nContent-Length: 7\n\n%b\n",
        b"Content-Type: image/jpeg\r\n\r\n%b\0\0\xff\r\n--late\r\n",
    ],
)
@settings(max_examples=10)
@given(step=STEPS)
def test_any_multipart_framing_will_do(part, step):
    frames = split(MotionJpeg(), part % WITH_THUMBNAIL * 3, step)
    assert [one.data for one in frames] == [WITH_THUMBNAIL] * 3


@pytest.mark.parametrize("headers", [b"", b"--frame\r\n\r\n"])
@pytest.mark.parametrize("offset", range(22))
def test_skipping_pictures_never_mistakes_a_thumbnail_for_one(headers, offset):
    splitter, part = MotionJpeg(), headers + WITH_THUMBNAIL
    splitter.feed(part + part[:offset])
    for read in pieces((part * 21)[offset:], 5 * len(part))[:4]:
        assert [one.data for one in splitter.feed(read, sparse=True)] == [WITH_THUMBNAIL]


@pytest.mark.parametrize("packing", CONTENT_TYPES)
def test_a_picture_without_end_is_refused(packing):
    splitter = choose_splitter(CONTENT_TYPES[packing], b"")
    with pytest.raises(ValueError, match="without a whole picture"):
        split(splitter, video(packing, False)[:2000] + b"U" * (MAX_FRAME + 200_000), 1 << 19)


@given(chunks=st.lists(st.binary(min_size=1)), step=st.integers(1, 30))
def test_chunked_coding_is_undone(chunks, step):
    coded = b"".join(b"%X;a=b\r\n%b\r\n" % (len(one), one) for one in chunks)
    assert b"".join(map(Dechunker().feed, pieces(coded, step))) == b"".join(chunks)
