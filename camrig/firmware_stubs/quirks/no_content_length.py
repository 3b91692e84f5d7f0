from camrig.firmware_stubs.quirk import Part, Quirk


class NoContentLength(Quirk):
    """Parts have no Content-Length: only the next delimiter ends a picture."""

    name = "no-content-length"
    protocols, codecs = ("http",), ("mjpeg",)

    def part(self, part: Part) -> Part:
        return part._replace(headers=tuple(h for h in part.headers if b"Length" not in h))
