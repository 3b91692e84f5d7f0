from camrig.firmware_stubs.quirk import Part, Quirk


class JpegPadding(Quirk):
    """Each picture has stray zero bytes before its end marker and after it.

    Bytes before the marker are reported of Foscam cameras, and bytes after it of the ESP32 camera
    driver; neither report says that they are zeros. Only 0xFF may pad a marker (T.81, B.1.1.2), and
    the end marker ends the picture (B.2.1).
    https://github.com/ZoneMinder/zoneminder/pull/80
    https://github.com/espressif/esp32-camera/issues/162
    """

    name = "jpeg-padding"
    protocols, codecs = ("http",), ("mjpeg",)

    def part(self, part: Part) -> Part:
        return part._replace(jpeg=part.jpeg[:-2] + bytes(16) + part.jpeg[-2:] + bytes(7))
