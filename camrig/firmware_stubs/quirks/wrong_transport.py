from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class WrongTransport(Quirk):
    """Asked for TCP, it answers `RTP/AVP;`, which means UDP, and interleaves all the same."""

    name = "wrong-transport"
    transport = "tcp"

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Transport", "RTP/AVP/TCP;", "RTP/AVP;")
