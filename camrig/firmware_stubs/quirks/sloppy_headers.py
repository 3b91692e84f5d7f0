import re
from dataclasses import replace

from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class SloppyHeaders(Quirk):
    """Replies have no reason phrase, a space after CSeq's value, and `seq=0` in RTP-Info.

    Three devices in one. An unnamed server leaves out the phrase and the space before it, against
    RFC 2326, 7.1. Longse cameras add the space, which a client should strip (RFC 9110, 5.5). A
    Hikvision DS-2CD2032-I gives `seq=0` for its metadata track, where the first packet's number
    belongs (RFC 2326, 12.33).
    https://github.com/bluenviron/gortsplib/issues/807
    https://github.com/scottlamb/retina/pull/77
    https://github.com/scottlamb/retina/blob/013e0bf970f0/src/client/mod.rs (ignore_zero_seq)
    """

    name = "sloppy-headers"

    def reply(self, reply: Reply, request: Request) -> Reply:
        if request.protocol != "rtsp":
            return reply
        number, info = reply.header("CSeq"), reply.header("RTP-Info")
        reply = reply.changing("RTP-Info", info, re.sub(r";seq=\d+", ";seq=0", info))
        return replace(reply.changing("CSeq", number, f"{number} "), reason="")
