"""A small JPEG that needs no correction: libvips's pixels, in under half of libvips's time."""

import os
import struct
from contextlib import suppress
from io import BufferedReader

import simplejpeg

from camrig.system.polyphony.harmonic.cascade import Pixels

_SMALL = 4_000_000  # pixels, and bytes
_UPRIGHT = 0x0112, 3, 1, 1  # an EXIF entry: the orientation's tag, the type SHORT, one value, 1


def decode(file: BufferedReader) -> Pixels | None:
    """None at any doubt. It is then for libvips to tell a blemish from real damage."""
    if os.fstat(file.fileno()).st_size > _SMALL or not file.peek().startswith(b"\xff\xd8"):
        return None
    data = file.read()
    with suppress(ValueError, KeyError, struct.error):  # KeyError is for a rare sampling
        height, width, space, _ = simplejpeg.decode_jpeg_header(data)
        if width * height <= _SMALL and space in ("Gray", "YCbCr") and _plain(data):
            pixels: Pixels = simplejpeg.decode_jpeg(data, "GRAY" if space == "Gray" else "RGB")
            return pixels
    return None


def _plain(data: bytes) -> bool:
    """Has it neither a colour profile nor a turn? The segments are those of ITU-T T.81, B.1."""
    at = 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", data, at)
        if lead != 0xFF or not 0xC0 <= marker < 0xFF:
            return False
        if marker == 0xDA:  # the picture begins
            return True
        body = data[at + 4 : (at := at + 2 + length)]
        if body.startswith(b"ICC_PROFILE") or (body.startswith(b"Exif") and _turned(body[6:])):
            return False


def _turned(tiff: bytes) -> bool:
    order = "<" if tiff.startswith(b"II") else ">"
    [start] = struct.unpack_from(f"{order}I", tiff, 4)
    [count] = struct.unpack_from(f"{order}H", tiff, start)
    entries = struct.iter_unpack(f"{order}HHIH2x", tiff[start + 2 :][: 12 * count])
    return any(entry[0] == _UPRIGHT[0] and entry != _UPRIGHT for entry in entries)
