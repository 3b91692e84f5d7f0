import av
import numpy as np
import pytest

from camrig.bench.suites.swank.spotter import _opens
from camrig.system.swank.pictures import encode


def jpeg(height, noise):
    pixels = np.random.default_rng(0).integers(0, noise, (height, 2 * height, 3), np.uint8)
    return encode(av.VideoFrame.from_ndarray(pixels))


@pytest.mark.parametrize("height", [16, 320])
@pytest.mark.parametrize("noise", [1, 256])
def test_a_whole_picture_opens(height, noise):
    assert _opens(jpeg(height, noise))


def test_a_picture_with_a_piece_missing_or_repeated_does_not():
    whole = jpeg(320, 40)
    damaged = [b"", whole[:9000], whole[:9000] + whole[13096:], whole[:13096] + whole[9000:]]
    assert not any(map(_opens, damaged))
