"""The frame rate in an H.264 sequence parameter set, in finer ticks than x264's.

x264 gives it in lowest terms, whose leading zeros need emulation prevention bytes (H.264, 7.4.1).
Wireshark 4.0 does not take those out of an SDP's copy, and then calls the reply malformed.
"""

import re
from fractions import Fraction

_SPS = re.compile(rb"(?<=\0\0\x01)\x67.*?(?=\0?\0\0\x01)", re.DOTALL)
_ESCAPED = re.compile(rb"\0\0(?=[\0-\x03])")
_FINER = 4097  # odd, so that it adds no trailing zeros


def with_fine_ticks(frame: bytes, rate: Fraction) -> bytes:
    """An Annex B access unit from x264, which has the same frame rate afterwards."""

    def timing(factor: int) -> str:  # num_units_in_tick and time_scale (E.1.1)
        return f"{rate.denominator * factor:032b}{2 * rate.numerator * factor:032b}"

    def rewritten(sps: re.Match[bytes]) -> bytes:
        plain = sps[0].replace(b"\0\0\3", b"\0\0")
        bits = f"{int.from_bytes(plain):b}".replace(timing(1), timing(_FINER))
        return _ESCAPED.sub(b"\0\0\3", int(bits, 2).to_bytes(len(plain)))

    return _SPS.sub(rewritten, frame, count=1)
