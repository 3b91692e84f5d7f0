from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class BadContentBase(Quirk):
    """Content-Base has no scheme."""

    name = "bad-content-base"

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Content-Base", "rtsp://", "")


class DoubledScheme(Quirk):
    """Content-Base has the scheme twice."""

    name = "doubled-scheme"

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Content-Base", "rtsp://", "rtsp://rtsp://")
