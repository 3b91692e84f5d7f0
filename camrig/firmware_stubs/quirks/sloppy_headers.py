import re
from dataclasses import replace

from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class SloppyHeaders(Quirk):
    """Replies have no reason phrase, a space after CSeq's value, and `seq=0` in RTP-Info."""

    name = "sloppy-headers"

    def reply(self, reply: Reply, request: Request) -> Reply:
        if request.protocol != "rtsp":
            return reply
        number, info = reply.header("CSeq"), reply.header("RTP-Info")
        reply = reply.changing("RTP-Info", info, re.sub(r";seq=\d+", ";seq=0", info))
        return replace(reply.changing("CSeq", number, f"{number} "), reason="")
