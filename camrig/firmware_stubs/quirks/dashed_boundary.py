from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class DashedBoundary(Quirk):
    """The header's boundary starts with two dashes, and the body's lines add none (RFC 2046)."""

    name = "dashed-boundary"
    protocols, codecs = ("http",), ("mjpeg",)

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Content-Type", "boundary=", "boundary=--")
