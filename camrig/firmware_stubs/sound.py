"""What a camera's microphone hears: a quiet tone, which loops without a click."""

from functools import cache

import av
import numpy as np

_PITCH = 500  # Hz; a whole number of periods fills each packet
# The encoder, samples a second, and samples in a packet.
_CODECS = {
    "aac": ("aac", 16_000, 1024),
    "g711": ("pcm_mulaw", 8000, 320),
    "g711a": ("pcm_alaw", 8000, 320),
}
_SETTLED = slice(4, 8)


@cache
def sounds() -> dict[str, list[bytes]]:
    return {name: _encoded(*settings) for name, settings in _CODECS.items()}


def _encoded(codec: str, rate: int, samples: int) -> list[bytes]:
    encoder = av.CodecContext.create(codec, "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.bit_rate = rate, "mono", 32_000
    encoder.format = "fltp" if codec == "aac" else "s16"
    tone = 2000 * np.sin(2 * np.pi * _PITCH / rate * np.arange(samples))
    packets = []
    for count in range(_SETTLED.stop + 2):
        frame = av.AudioFrame.from_ndarray(tone.astype(np.int16)[None], "s16", "mono")
        frame.sample_rate, frame.pts = rate, count * samples
        packets += [bytes(packet) for packet in encoder.encode(frame)]
    return packets[_SETTLED]
