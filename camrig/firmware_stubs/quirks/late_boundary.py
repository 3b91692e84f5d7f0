from camrig.firmware_stubs.quirk import Part, Quirk


class LateBoundary(Quirk):
    """The delimiter follows each picture instead of leading it, so the first has none.

    Reported of Espressif's ESP32 camera example until 2020, and of Tasmota's web camera. A
    delimiter comes before every part (RFC 2046, 5.1.1).
    https://github.com/espressif/esp32-camera/pull/120
    https://github.com/arendst/Tasmota/issues/12376
    """

    name = "late-boundary"
    protocols, codecs = ("http",), ("mjpeg",)

    def part(self, part: Part) -> Part:
        return part._replace(delimiter=b"", trailer=part.trailer + part.delimiter)
