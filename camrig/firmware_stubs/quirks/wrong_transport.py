from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class WrongTransport(Quirk):
    """Asked for TCP, it answers `RTP/AVP;`, which means UDP, and interleaves all the same.

    Reported of an unnamed camera whose path is `/onvif1`. RTP/AVP without a lower transport is UDP
    (RFC 2326, 12.39).
    https://github.com/Motion-Project/motion/issues/1071
    """

    name = "wrong-transport"
    transport = "tcp"

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Transport", "RTP/AVP/TCP;", "RTP/AVP;")
