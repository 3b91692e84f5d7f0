"""Synthetic scenes with known visits, for judging Swank's detection."""

from fractions import Fraction

import av
import numpy as np

from camrig.firmware_stubs import scene

WIDTH, HEIGHT, FPS = 640, 360, 15
CONSTANT = "bitrate=320:vbv-maxrate=320:vbv-bufsize=320:nal-hrd=cbr"
LIGHTS = ["steady", "dusk", "switch", "cloud"]


def backdrop(seed, grain):
    """The rig's yard, with a fixed texture of that strength."""
    random = np.random.default_rng(seed)
    yard = np.mean([one[:HEIGHT] for one in scene.pictures(WIDTH, HEIGHT, seed, 8)], axis=0)
    return (yard + random.normal(0, grain, yard.shape)).astype(np.float32)


def film(
    path, seed, *, noisy, light="steady", tall=16, seconds=30, visits=2, gop=30, grain=3, faint=0.5
):
    """Writes the video, and returns each visit's start and end.

    A noisy scene has a constant bitrate, and a quiet one constant quality and `faint` noise.
    Figures are `tall` pixels high, 35 to 80 grey levels off their surroundings, and stay 3 to 4 s.
    """
    random = np.random.default_rng(seed)
    yard = backdrop(seed, grain)
    noise = random.standard_normal(3 * yard.size, np.float32) * (3 if noisy else faint)
    slot = seconds / max(visits, 1)
    starts = [slot * (n + random.uniform(0.6, 0.7)) for n in range(visits)]
    stays = [(start, start + random.uniform(3, 4)) for start in starts]
    walks = [
        (random.uniform(200, 400), random.integers(HEIGHT - tall), random.choice([-1, 1]), shade)
        for shade in random.uniform(35, 80, visits)
    ]
    switch, columns = random.uniform(0.1, 0.9) * seconds, np.arange(WIDTH, dtype=np.float32)
    with av.open(str(path), "w") as output:
        rate = CONSTANT if noisy else "crf=23"
        settings = f"keyint={gop}:scenecut=0:bframes=0:threads=1:{rate}"
        options = {"preset": "veryfast", "x264-params": settings}
        stream = output.add_stream("libx264", Fraction(FPS), options, width=WIDTH, height=HEIGHT)
        planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
        for count in range(seconds * FPS):
            at, picture = count / FPS, yard.copy()
            for (start, end), (x, y, way, shade) in zip(stays, walks, strict=True):
                if start <= at < end:
                    left = int(x + way * min(0.7 * tall, 40) * (at - start))
                    body = picture[y : y + tall, left : left + max(tall * 3 // 8, 1)]
                    body[:] = body.mean() + (shade if body.mean() < 110 else -shade)
            if light == "dusk":
                picture *= 1 - 0.4 * at / seconds
            elif light == "switch" and at > switch:
                picture = picture * 0.65 + 10 if seed % 2 else picture * 1.25
            elif light == "cloud":
                picture *= 1 - 0.3 * np.exp(-(((columns - 40 * at + 200) / 150) ** 2))
            offset = random.integers(2 * yard.size)
            picture += noise[offset : offset + yard.size].reshape(yard.shape)
            planes[:HEIGHT] = picture.clip(0, 255)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        output.mux(stream.encode(None))
    return stays


def score(chunks, stays):
    """Visits found, quiet chunks reported, and quiet chunks, from (start, end, reported)."""
    found = sum(any(yes and s < b and e >= a for s, e, yes in chunks) for a, b in stays)
    quiet = [yes for s, e, yes in chunks if not any(s < b and e >= a for a, b in stays)]
    return found, sum(quiet), len(quiet)
