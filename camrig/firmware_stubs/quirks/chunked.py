from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class Chunked(Quirk):
    """MJPEG comes in HTTP/1.1 chunks, even to an HTTP/1.0 client.

    Espressif's ESP32 camera example sends each picture as one chunk, which some recorders cannot
    read. That is legal in HTTP/1.1. Ours does it to HTTP/1.0 clients too, against RFC 9112, 6.1; no
    device is confirmed to do that.
    https://github.com/espressif/esp32-camera/issues/146
    https://github.com/me-no-dev/ESPAsyncWebServer/issues/890
    https://github.com/esphome/feature-requests/issues/960
    """

    name = "chunked"
    protocols, codecs = ("http",), ("mjpeg",)

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.adding("Transfer-Encoding", "chunked") if reply.body is None else reply

    def body(self, data: bytes) -> bytes:
        head, blank, rest = data.partition(b"\r\n\r\n")
        jpeg, end, trailer = rest.rpartition(b"\xff\xd9")
        chunks = filter(None, (head + blank, jpeg + end, trailer))
        return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
