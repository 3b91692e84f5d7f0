from camrig.firmware_stubs.quirk import Part, Quirk


class NoContentLength(Quirk):
    """Parts have no Content-Length: only the next delimiter ends a picture.

    Reported of a Mobotix T25. It breaks no rule: a part needs no headers (RFC 2046, 5.1.1).
    https://github.com/AlexxIT/go2rtc/issues/1833
    """

    name = "no-content-length"
    protocols, codecs = ("http",), ("mjpeg",)

    def part(self, part: Part) -> Part:
        return part._replace(headers=tuple(h for h in part.headers if b"Length" not in h))
