from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk

_CHUNK = 4096


class Chunked(Quirk):
    """MJPEG comes in HTTP/1.1 chunks, even to an HTTP/1.0 client, as from an ESP32."""

    name = "chunked"
    protocols, codecs = ("http",), ("mjpeg",)

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.adding("Transfer-Encoding", "chunked") if reply.body is None else reply

    def body(self, data: bytes) -> bytes:
        chunks = (data[at : at + _CHUNK] for at in range(0, len(data), _CHUNK))
        return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
