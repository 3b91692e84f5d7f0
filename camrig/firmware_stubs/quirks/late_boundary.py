from camrig.firmware_stubs.quirk import Part, Quirk


class LateBoundary(Quirk):
    """The delimiter follows each picture instead of leading it, so the first has none."""

    name = "late-boundary"
    protocols, codecs = ("http",), ("mjpeg",)

    def part(self, part: Part) -> Part:
        return part._replace(delimiter=b"", trailer=part.trailer + part.delimiter)
