import random
from contextlib import suppress

import numpy as np
import pytest

from benchmarks.swank_scenes import film, score
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.footage import prepare
from camrig.firmware_stubs.video import Footage, Video
from camrig.system.swank import motion, offline
from camrig.system.swank.cameras import parse_camera
from camrig.system.swank.judge import judge
from camrig.system.swank.messages import Chunk, Past, Verdict
from camrig.system.swank.pictures import decode
from camrig.system.swank.sampler import Sampler
from camrig.system.swank.watch import Watch
from tests.system.swank.world import jpeg, scene


def verdicts(codec, pictures, routine=motion.detect):
    past = Past()
    for time, data in enumerate(pictures):
        verdict, past, _ = judge(Chunk("1", "gate", time, codec, [data]), past, routine)
        yield verdict


def reported(*pictures):
    return [verdict.reported for verdict in verdicts("mjpeg", map(jpeg, pictures))]


@pytest.mark.parametrize("bitrate", [50_000, 1_000_000])
def test_the_rigs_intruder_is_reported_and_its_quiet_loop_is_not(bitrate):
    clip = Clip(*prepare([Footage(Video("h264", 640, 360, 15, bitrate, 30))]))
    keys = [bytes(clip.frame(n)) for n in range(0, 2 * clip.length, clip.gop)]
    quiet, intruded = keys[: len(keys) // 2], keys[len(keys) // 2 :]
    for first in quiet:
        for second in quiet:
            assert not any(one.reported for one in verdicts("h264", [first, second]))
    found = [one.reported for one in verdicts("h264", quiet + 5 * intruded + quiet)]
    assert found == [False] * len(quiet) + [True] * 5 * len(intruded) + [False] * len(quiet)


@pytest.mark.parametrize(("gain", "offset"), [(0.4, 0), (1, 40), (1.3, -30), (1.6, 0)])
def test_a_change_of_light_is_no_threat_and_hides_none(gain, offset):
    assert reported(scene(0), scene(1) * float(gain) + offset) == [False, False]
    assert reported(scene(0), scene(1, 100) * float(gain) + offset) == [False, True]


def test_the_moving_region_is_marked():
    first, second = (Chunk("1", "gate", 2, "mjpeg", [jpeg(scene(0, x))]) for x in (None, 100))
    region = judge(second, judge(first, Past(), motion.detect).past, motion.detect).sighting.region
    assert np.multiply(region, [320, 180] * 2) == pytest.approx([100, 80, 120, 140], abs=3)


def test_a_clock_in_the_picture_is_learned_and_hides_no_figure():
    pictures = [scene(n, 100 if n == 20 else None) for n in range(21)]
    for n, picture in enumerate(pictures):
        picture[4:16, 280:288] = (
            np.random.default_rng(n).choice([0, 255], (3, 2)).repeat(4, 0).repeat(4, 1)
        )
    assert reported(*pictures)[12:] == [False] * 8 + [True]


def test_a_new_picture_size_starts_afresh():
    assert reported(scene(0), scene(1, 100)[:120], scene(2, 200)[:120]) == [False, False, True]


def test_no_picture_is_taken_for_another_cameras():
    def key(**options):
        clip = Clip(*prepare([Footage(Video("h264", 160, 90, 10, 100_000, 10, **options))]))
        return bytes(clip.frame(0)), bytes(clip.frame(clip.length))

    keys = [*key(), *key(b_frames=True)]
    first = [decode("h264", [one]).grey.tobytes() for one in keys]
    assert len(set(first)) == 4
    for place in random.Random(1).choices(range(4), k=30):
        with suppress(ValueError):
            decode("h264", [keys[place - 1][: -40 * place or None]])
        assert decode("h264", [keys[place]]).grey.tobytes() == first[place]


def test_a_cut_jpeg_is_an_error_and_a_padded_one_is_not():
    whole = jpeg(scene(0))
    padded = jpeg(scene(1, 100))[:-2] + bytes(40) + whole[-2:]
    _, cut, padded = verdicts("mjpeg", [whole, whole[:2000] + whole[-2:], padded])
    assert cut.error
    assert padded.reported


@pytest.mark.parametrize("answer", [float("nan"), -0.1, 2, "0.5", None, (0.5, (0.9, 0, 0.1, 1))])
def test_nonsense_from_a_routine_is_refused(answer):
    with pytest.raises(TypeError, match="from 0 to 1"):
        list(verdicts("mjpeg", [jpeg(scene(0))], lambda _: answer))


def test_a_frozen_camera_is_noticed_although_its_bytes_differ():
    watch = Watch(parse_camera("gate", "http://localhost/"), Sampler("gate", 1), None, None)
    pictures = [jpeg(scene(0 if 8 < n < 18 else n)) for n in range(20)]
    stamped = [one[:2] + b"\xff\xfe\0\3%c" % n + one[2:] for n, one in enumerate(pictures)]
    states = []
    for time, verdict in enumerate(verdicts("mjpeg", stamped)):
        watch.settle(Chunk("1", "gate", time, "mjpeg", []), verdict)
        states.append(watch.health.state)
    assert states == ["watched"] * 15 + ["frozen"] * 3 + ["watched"] * 2


@pytest.mark.parametrize("count", ["shed", "spared", "failures"])
def test_a_loop_that_is_seen_in_step_across_gaps_is_not_frozen(count):
    watch = Watch(parse_camera("gate", "http://localhost/"), Sampler("gate", 1), None, None)
    states = []
    for look, gaps in enumerate([3, 6, 9, 9, 12]):
        setattr(watch.health, count, gaps)
        watch.settle(Chunk("1", "gate", 8 * look, "mjpeg", []), Verdict(fingerprint=1))
        states.append(watch.health.state)
    assert states == ["watched"] * 3 + ["frozen"] * 2


@pytest.mark.parametrize(("noisy", "gop"), [(True, 30), (True, 150), (False, 30)])
def test_a_distant_figure_is_found_and_only_a_noiseless_scene_is_spared(tmp_path, noisy, gop):
    stays = film(tmp_path / "clip.mp4", 7, noisy=noisy, gop=gop, seconds=24, visits=1, faint=0)
    chunks = list(offline.verdicts(tmp_path / "clip.mp4", "camrig.system.swank.motion:detect", 2.5))
    assert score([(s, e, one.reported) for s, e, one in chunks], stays)[:2] == (1, 0)
    assert any(not one.fingerprint for _, _, one in chunks) != noisy
