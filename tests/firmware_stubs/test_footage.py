import re
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from camrig.firmware_stubs import filming, footage, source
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.footage import prepare, probe
from camrig.firmware_stubs.picture import planes
from camrig.firmware_stubs.video import Footage, Video
from tests.firmware_stubs.media import H264, H265, MJPEG, cached, changed, decode
from tests.support import require

TINY = Video("h264", 64, 64, 2, 8000, 2)
SLOWEST = Video("h264", 640, 360, 15, 50_000, 30)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "camrig"


def ffmpeg(arguments, output):
    subprocess.run([require("ffmpeg"), "-v", "error", "-y", *arguments.split(), output], check=True)
    return output


def quiet_pictures(path, video=H264):
    clip = Clip(prepare([Footage(video, str(path))])[0])
    return decode(video.codec, map(clip.frame, range(clip.length)))


@pytest.mark.parametrize("video", [SLOWEST, H264, H265, MJPEG], ids=str)
def test_both_loops_meet_the_bitrate(video, tmp_path_factory):
    clip = Clip(cached(tmp_path_factory, video))
    for start in (0, clip.length):
        size = sum(len(clip.frame(start + n)) for n in range(clip.length))
        assert size * 8 * video.fps / clip.length == pytest.approx(video.bitrate, rel=0.1)


@pytest.mark.parametrize("video", [H264, H265], ids=str)
def test_gops_decode_the_same_in_any_order(video, tmp_path_factory):
    clip = Clip(cached(tmp_path_factory, video))
    starts = [2 * clip.gop, clip.length + 3 * clip.gop, 0, clip.length - clip.gop]
    gops = [[clip.frame(start + n) for n in range(clip.gop)] for start in starts]
    alone = [picture for gop in gops for picture in decode(video.codec, gop)]
    assert len(alone) == 4 * clip.gop
    assert np.array_equal(decode(video.codec, [frame for gop in gops for frame in gop]), alone)


def test_every_key_frame_has_the_intruder_somewhere_new_and_quiet_ones_agree(tmp_path_factory):
    clip = Clip(cached(tmp_path_factory, SLOWEST))
    keys = decode("h264", map(clip.frame, range(0, 2 * clip.length, clip.gop)))
    quiet, intruded = keys[: len(keys) // 2], keys[len(keys) // 2 :]
    assert max(changed(*pair) for pair in combinations(quiet, 2)) < 0.001
    assert min(changed(*pair) for pair in combinations([quiet[0], *intruded], 2)) > 0.015
    steps = [abs(quiet[n] - quiet[n - 1]).mean() for n in range(len(quiet))]
    assert steps[0] < 1.3 * max(steps[1:])


def test_equal_footage_is_encoded_once_and_different_footage_is_not_shared():
    entries = [Footage(TINY), Footage(TINY, scene=1), Footage(replace(TINY, fps=2.0))]
    calls = []
    first, other, again = prepare(entries, lambda *counts: calls.append(counts))
    assert first == again
    assert first.read_bytes() != other.read_bytes()
    assert calls == [(0, 2), (1, 2), (2, 2)]


def test_a_change_to_any_module_or_library_that_makes_clips_voids_them(tmp_path, monkeypatch):
    program = "import sys, camrig.firmware_stubs.filming, camrig.firmware_stubs.sound;"
    loaded = subprocess.check_output([sys.executable, "-c", program + "print(*sys.modules)"])
    makers = re.findall(r"camrig\.firmware_stubs\.(\w+)", loaded.decode())
    assert {"encoding", "sps"} < set(makers)
    copy = shutil.copytree(Path(footage.__file__).parent, tmp_path / "copy")
    monkeypatch.setattr(footage, "__file__", str(copy / "footage.py"))
    monkeypatch.setattr(footage, "_recipe", footage._recipe.__wrapped__)
    paths = prepare([Footage(TINY)])
    for name in makers:
        with (copy / f"{name}.py").open("a") as file:
            file.write("changed = True")
        paths += prepare([Footage(TINY)])
    monkeypatch.setattr(footage.metadata, "version", lambda library: "0")
    paths += prepare([Footage(TINY)])
    assert len(set(paths)) == len(makers) + 2


def test_concurrent_callers_share_one_encoding(monkeypatch):
    films, film = [], filming.film
    monkeypatch.setattr(filming, "film", lambda footage: films.append(footage) or film(footage))
    with ThreadPoolExecutor(4) as pool:
        paths = {path for (path,) in pool.map(prepare, [[Footage(H264)]] * 4)}
    assert len(films) == len(paths) == 1


@pytest.mark.parametrize("keep", [0, 10, -1])
def test_a_truncated_clip_is_made_again(keep):
    (path,) = prepare([Footage(TINY)])
    whole = path.read_bytes()
    path.write_bytes(whole[:keep])
    with pytest.raises(ValueError, match="cut short"):
        Clip(path)
    assert Clip(prepare([Footage(TINY)])[0]).length == 24


def test_a_warm_cache_loads_no_video_library():
    prepare([Footage(TINY)])
    program = (
        "import sys; from camrig.firmware_stubs.footage import prepare;"
        "from camrig.firmware_stubs.video import Footage, Video;"
        f"prepare([Footage({TINY!r})]); assert not {{'av', 'numpy'}} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_still_works_and_a_changed_file_is_encoded_again(tmp_path):
    for colour, level in [("white", 255), ("black", 0)]:
        still = ffmpeg(f"-f lavfi -i color={colour}:s=320x180 -frames 1", tmp_path / "still.png")
        assert np.mean(quiet_pictures(still)) == pytest.approx(level, abs=3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.mp4", ""),
        ("old.avi", ""),
        ("b-frames.avi", "-c:v libx264 -x264-params b-adapt=0"),
        ("raw.h264", ""),
        ("entrée d'été: 50%d #1.MOV", "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le"),
        ("variable.mp4", "-vf fade=in:d=3,select=lt(t\\,1)+not(mod(n+1\\,3)) -vsync vfr"),
        ("spliced.ts", "-vf fade=in:d=3,setpts=PTS+gte(T\\,1)*600/TB -vsync vfr -c:v libx264"),
    ],
)
def test_a_file_plays_at_its_own_speed_and_dissolves_back_to_its_start(name, options, tmp_path):
    fade = f"-f lavfi -i color=white:s=322x182:r=25:d=3 -vf fade=in:d=3 {options}"
    levels = [picture.mean() for picture in quiet_pictures(ffmpeg(fade, tmp_path / name))]
    assert np.argmax(levels) == pytest.approx(3 * H264.fps, abs=2)
    assert max(levels) > 230
    assert abs(levels - np.roll(levels, 1)).max() < 30


def test_rotated_video_stands_upright_between_bars(tmp_path):
    half = "-f lavfi -i color=gray:s=160x90:d=0.2 -vf drawbox=w=80:c=white:t=fill"
    flat = ffmpeg(half, tmp_path / "flat.mp4")
    try:
        turned = ffmpeg(f"-display_rotation 90 -i {flat} -c copy", tmp_path / "turned.mp4")
    except subprocess.CalledProcessError:  # before FFmpeg 6
        turned = ffmpeg(f"-i {flat} -c copy -metadata:s:v rotate=90", tmp_path / "turned.mp4")
    picture = quiet_pictures(turned)[0]
    assert [picture[20, 80], picture[70, 80], picture[45, 10]] == pytest.approx(
        [128, 255, 0], abs=9
    )


@pytest.mark.parametrize(("orientation", "corner"), list(enumerate([0, 1, 3, 2, 0, 1, 3, 2], 1)))
def test_a_photo_is_turned_and_mirrored_as_its_exif_says(orientation, corner, tmp_path):
    marked = "-f lavfi -i color=s=64x64 -vf drawbox=w=32:h=16:c=white:t=fill -frames 1"
    jpeg = ffmpeg(marked, tmp_path / "plain.jpg").read_bytes()
    exif = b"Exif\0\0MM\0*" + struct.pack("!IHHHIH6x", 8, 1, 274, 3, 1, orientation)
    path = tmp_path / "photo %d.jpg"
    path.write_bytes(b"\xff\xd8\xff\xe1\0%c%b%b" % (len(exif) + 2, exif, jpeg[2:]))
    white = planes(next(source.pictures(path, TINY, 1)))[0] > 128
    assert np.flatnonzero(white[::63, ::63]).tolist() == [corner]
    assert white.any(axis=0).sum() == (32 if orientation < 5 else 16)


def test_wide_pixels_fill_the_picture(tmp_path):
    narrow = ffmpeg("-f lavfi -i color=white:s=80x90:d=0.2 -aspect 16:9", tmp_path / "dvr.mp4")
    assert quiet_pictures(narrow)[0].min() > 230


@pytest.mark.parametrize("name", ["ended.m3u8", "live.m3u8"])
def test_a_playlist_is_refused(name, tmp_path):
    live = "-hls_flags omit_endlist" * name.startswith("live")
    with pytest.raises(ValueError, match="a playlist"):
        probe(ffmpeg(f"-f lavfi -i color=s=64x64:d=1 {live}", tmp_path / name))


@pytest.mark.parametrize(
    ("name", "content"),
    [("notes.txt", b"some words\n" * 500), ("empty.mp4", b""), ("false.jpg", b"no picture" * 99)],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_video_is_refused_and_leaves_no_clip(name, content, tmp_path, cache):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f'{name}" is not a video or a picture'):
        probe(path)
    with pytest.raises(ValueError, match="is not a video"):
        prepare([Footage(TINY, str(path))])
    assert {file.suffix for file in cache.iterdir()} == {".lock"}


def test_sound_and_missing_files_are_refused(tmp_path):
    with pytest.raises(ValueError, match="holds no picture"):
        probe(ffmpeg("-f lavfi -i sine=d=0.1", tmp_path / "tone.wav"))
    cover = "-f lavfi -i sine=d=0.1 -f lavfi -i color=s=64x64:d=0.04 -map 0 -map 1"
    with pytest.raises(ValueError, match="holds no picture"):
        probe(ffmpeg(cover, tmp_path / "song.mp3"))
    with pytest.raises(ValueError, match="no such file"):
        probe(tmp_path / "gone.mp4")
