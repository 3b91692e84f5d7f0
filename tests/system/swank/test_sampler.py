from types import SimpleNamespace

import pytest

from camrig.system.swank.cameras import parse_camera
from camrig.system.swank.frames import Frame
from camrig.system.swank.messages import Verdict
from camrig.system.swank.sampler import LOOK_ANYWAY, Sampler
from camrig.system.swank.watch import Watch

KEY, EMPTY = 50_000, 20
CALM = [KEY, 80] + [EMPTY] * 20 + [300, EMPTY] * 4  # rate control spends what is left, late


def looks(gops, padded_to=0):
    """The seconds at which chunks end, and their lengths in frames."""
    sampler, chunks = Sampler("gate", 2.5), {}
    frames = [(size, not place) for gop in gops for place, size in enumerate(gop)]
    for count, (size, key) in enumerate(frames):
        data = b"U" * size + (b"\xff" * (padded_to - size) + b"\x80") * (size < padded_to)
        if chunk := sampler.take("h264", Frame(data, key), count / 15):
            chunks[round(chunk.time, 1)] = len(chunk.frames)
    return chunks


@pytest.mark.parametrize("padded_to", [0, 1000])
def test_a_calm_scene_is_spared_but_not_for_ever(padded_to):
    later = [at for at in looks([CALM] * 65, padded_to) if at >= 10]
    assert len(later) == 120 / (2.5 * LOOK_ANYWAY)


def test_a_calm_camera_that_freezes_is_noticed_and_then_spared_again(monkeypatch):
    now = SimpleNamespace(seconds=0)
    clock = SimpleNamespace(monotonic=lambda: now.seconds, time=lambda: now.seconds)
    monkeypatch.setattr("camrig.system.swank.watch.time", clock)
    chunks, states, judged = [], {}, {}
    camera = parse_camera("gate", "http://localhost/")
    watch = Watch(camera, Sampler("gate", 2.5), lambda _, chunk: chunks.append(chunk), None)
    for now.seconds in range(1, 200):
        sizes = CALM[:15] if now.seconds % 2 else CALM[15:]
        watch.take("h264", [Frame(b"U" * size, size == KEY) for size in sizes])
        while chunks:
            watch.settle(chunks.pop(), Verdict(fingerprint=min(now.seconds, 60)))
        states[now.seconds], judged[now.seconds] = watch.health.state, watch.health.judged
    assert [states[at] for at in (60, 130, 199)] == ["watched", "frozen", "frozen"]
    assert judged[199] - judged[139] == 2


def test_a_key_frame_is_judged_if_the_frames_after_it_show_a_distant_walker():
    walker = [KEY, 80] + [EMPTY + 9, EMPTY + 3, EMPTY] * 6 + CALM[20:]
    assert looks([CALM] * 10 + [walker]) == looks([CALM] * 11) | {20: 1} != looks([CALM] * 11)


@pytest.mark.parametrize("sizes", [[900], [50] * 9], ids=["at once", "in a few steps"])
def test_a_figure_that_comes_and_stands_still_is_judged(sizes):
    entrance = CALM[:12] + sizes + CALM[12 + len(sizes) :]
    assert 22 in looks([CALM] * 10 + [entrance, CALM]).keys() - looks([CALM] * 12).keys()


@pytest.mark.parametrize("first", [2, 10, 25])
def test_a_first_gop_that_is_cut_short_costs_no_p_frames(first):
    noisy = [KEY] + [2000] * 29
    assert list(looks([noisy[:first]] + [noisy] * 4).values()) == [1] * 5


@pytest.mark.parametrize(("interval", "sparse"), [(0.5, False), (1, True)])
def test_no_picture_is_left_out_that_a_short_interval_would_judge(interval, sparse):
    camera = parse_camera("gate", "http://localhost/")
    assert Watch(camera, Sampler("gate", interval), None, None).sparse == sparse
