import io
import subprocess

import av
import pytest

from camrig.system import streams
from camrig.system.streams import NOW, OLDEST, Item
from camrig.system.streams.cli import parse_time
from camrig.system.streams.video import Format, Frame, pack_frames
from tests.support import require
from tests.system.streams.films import FPS, GOP, SECOND, START, decoded, film, pieces, pixels
from tests.system.streams.servers import cli


@pytest.fixture
def clip(tmp_path):
    return tmp_path / "clip.mp4"


def plays(path):
    command = [require("ffmpeg"), "-v", "error", "-xerror", "-i", path]
    command += ["-enc_time_base", "1:90000", "-f", "null", "-"]  # frames may be unevenly spaced
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("container", "codec", "mark"),
    [
        ("mpegts", "libx264", Format.MPEGTS),
        ("mpegts", "libx264", Format.UNMARKED),
        ("mpegts", "libx265", Format.MPEGTS),
        ("h264", "libx264", Format.H264),
        ("hevc", "libx265", Format.H265),
        ("mpjpeg", "mjpeg", Format.MJPEG),
    ],
)
def test_a_clip_is_the_cameras_own_pictures_from_a_key_frame(local, clip, container, codec, mark):
    data = film(container, codec)
    local.channel("c").put_many(pieces(data, mark))
    lower, upper = START + 5 * SECOND, START + 9 * SECOND
    made = streams.export(local.channel("c"), lower, upper, clip)
    plays(clip)
    original, copy = pixels(film("mjpeg", codec) if codec == "mjpeg" else data), pixels(clip)
    first = original.index(copy[0])
    assert copy == original[first : first + made.frames]
    assert first % GOP == 0 or codec == "mjpeg"
    assert lower - 3 * SECOND < made.start <= lower
    assert upper - SECOND < made.end < upper
    assert decoded(clip)[-1][0] == pytest.approx(made.frames / FPS, abs=1)


@pytest.mark.parametrize(("codec", "encoder"), [("h264", "libx264"), ("hevc", "libx265")])
def test_frames_from_rtsp_keep_their_times_and_order(local, clip, codec, encoder):
    data = film("mpegts", encoder, b_frames=2)
    with av.open(io.BytesIO(data)) as source:
        frames = [Frame(bytes(p), p.pts, p.dts) for p in source.demux() if p.size]
    for n in range(0, len(frames), 7):
        packed = pack_frames(codec, frames[n : n + 7])
        local.channel("c").put(packed, START + (n + 7) * SECOND // FPS, mark=Format.FRAMES)
    streams.export(local.channel("c"), OLDEST, NOW, clip)
    plays(clip)
    assert pixels(clip) == pixels(data)
    times = [time for time, _ in decoded(clip)]
    assert [t - times[0] for t in times] == pytest.approx([n / FPS for n in range(len(times))])


def test_a_gap_leaves_no_broken_picture_and_keeps_its_length(local, clip):
    data = film("mpegts")
    local.channel("c").put_many(pieces(data, Format.MPEGTS)[:5])
    local.channel("c").put(b"junk", START + 10 * SECOND, mark=Format.MPEGTS | streams.GAP)
    local.channel("c").put_many(pieces(data[5000:], Format.MPEGTS, START + 20 * SECOND))
    streams.export(local.channel("c"), OLDEST, NOW, clip)
    plays(clip)
    assert set(pixels(clip)) <= set(pixels(data))
    assert decoded(clip)[-1][0] == pytest.approx(32, abs=1.5)


@pytest.mark.parametrize("lengths", [False, True])
def test_the_last_frame_is_kept_if_it_is_whole(local, clip, lengths):
    data = film("mpegts", options={"omit_video_pes_length": str(int(not lengths))})
    with av.open(io.BytesIO(data)) as source:
        key = [packet.pos for packet in source.demux() if packet.is_keyframe][1]
    for cut in (key, key + 100, key + 188, key + 3 * 188):
        local.channel(str(cut)).put(data[:cut], START, mark=Format.MPEGTS)
        streams.export(local.channel(str(cut)), 0, NOW, clip)
        assert pixels(clip) == pixels(data)[:GOP]


def test_a_store_that_fails_midway_leaves_no_clip(local, clip, monkeypatch):
    def failing(*_):
        yield from pieces(film("mpegts"), Format.MPEGTS)[:9]
        raise streams.Unreachable("gone")

    channel = local.channel("c")
    monkeypatch.setattr(channel, "items", failing)
    with pytest.raises(streams.Unreachable):
        streams.export(channel, OLDEST, NOW, clip)
    assert [path.name for path in clip.parent.iterdir()] == ["data"]


def test_the_command(server, remote, clip):
    remote.channel("gate").put_many(pieces(film("mpegts"), Format.MPEGTS))
    remote.channel("notes").put_many([Item(START, b"#EXTM3U\nno video")])

    def export(*arguments):
        where = ["--store", server.url, "--token-file", server.token, "-o", clip]
        done = cli("export", *arguments, *where)
        return done.returncode, done.stdout + done.stderr

    assert export("notes")[0] == 1
    assert "it holds items from 2023" in export("gate", "--from", "now-1m")[1]
    assert export("gate", "--from", "2023-11-14T22:13:25Z", "--to", "newest")[0] == 0
    plays(clip)
    assert "--force" in export("gate")[1]


def test_times_as_people_write_them():
    for text in ("1700000000", "1700000000.0", str(START), "2023-11-14 23:13:20+01:00"):
        assert parse_time(text) == START
    assert parse_time("Now - 1m30s") == NOW - 90 * SECOND
    for wrong in ("yesterday", "1700000000000", "now-5"):
        with pytest.raises(ValueError, match="write"):
            parse_time(wrong)


def test_an_item_that_is_not_what_its_mark_says_is_passed_over(local, tmp_path):
    channel, data = local.channel("c"), film("mpegts")
    items = list(pieces(data, Format.MPEGTS))
    channel.put(b"junk", items[0].timestamp, mark=Format.FRAMES)
    channel.put_many(items)
    with pytest.warns(streams.DamageWarning, match="marked as frames"):
        streams.export(channel, OLDEST, NOW, tmp_path / "clip.mp4")
    assert pixels(tmp_path / "clip.mp4") == pixels(data)
