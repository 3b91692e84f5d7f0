from camrig.firmware_stubs.quirk import Part, Quirk


class JpegPadding(Quirk):
    """Each picture has stray zero bytes before its end marker and after it."""

    name = "jpeg-padding"
    protocols, codecs = ("http",), ("mjpeg",)

    def part(self, part: Part) -> Part:
        return part._replace(jpeg=part.jpeg[:-2] + bytes(16) + part.jpeg[-2:] + bytes(7))
