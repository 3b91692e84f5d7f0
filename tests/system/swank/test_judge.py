import numpy as np
import pytest
import simplejpeg

from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.footage import prepare
from camrig.firmware_stubs.video import Footage, Video
from camrig.system.swank.judge import judge
from camrig.system.swank.messages import Chunk
from camrig.system.swank.pictures import Decoder
from tests.system.swank.world import scene


def verdicts(packing, pictures):
    decoder, history = Decoder(), b""
    for time, data in enumerate(pictures):
        verdict, _ = judge(Chunk("id", "gate", time, packing, data, history), decoder)
        history = verdict.history
        yield verdict


def reported(*pictures):
    greys = [np.clip(one, 0, 255).astype(np.uint8)[..., None] for one in pictures]
    jpegs = [simplejpeg.encode_jpeg(one, colorspace="gray") for one in greys]
    return [verdict.reported for verdict in verdicts("jpeg", jpegs)]


@pytest.mark.parametrize("bitrate", [50_000, 1_000_000])
def test_the_rigs_intruder_is_reported_and_its_quiet_loop_is_not(bitrate):
    clip = Clip(*prepare([Footage(Video("h264", 640, 360, 15, bitrate, 30))]))
    keys = [bytes(clip.frame(n)) for n in range(0, 2 * clip.length, clip.gop)]
    quiet, intruded = keys[: len(keys) // 2], keys[len(keys) // 2 :]
    for first in quiet:
        for second in quiet:
            assert not any(one.reported for one in verdicts("annexb", [first, second]))
    found = [one.reported for one in verdicts("annexb", quiet + intruded + quiet)]
    assert found == [False] * len(quiet) + [True] * len(intruded) + [False] * len(quiet)


@pytest.mark.parametrize(("gain", "offset"), [(0.4, 0), (1, 40), (1.3, -30), (1.6, 0)])
def test_a_change_of_light_is_no_threat_and_hides_none(gain, offset):
    assert reported(scene(0), scene(1) * float(gain) + offset) == [False, False]
    assert reported(scene(0), scene(1, 100) * float(gain) + offset) == [False, True]


def test_a_new_picture_size_starts_afresh():
    assert reported(scene(0), scene(1, 100)[:120], scene(2, 200)[:120]) == [False, False, True]


def test_an_undecodable_chunk_leaves_the_history_alone():
    jpeg = simplejpeg.encode_jpeg(scene(0)[..., None], colorspace="gray")
    good, bad = verdicts("jpeg", [jpeg, jpeg[:500]])
    assert bad.error
    assert (bad.reported, bad.history) == (False, good.history)
