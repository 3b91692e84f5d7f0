import re

from camrig.firmware_stubs.quirk import Quirk

_BROKEN = "m=application 0 RTP/AVP 98\r\na=rtpmap:98 private\r\na=control:trackID=9\r\n"


class SloppySdp(Quirk):
    """The SDP has no `o=` line, a space after each clock rate, and a track with no clock rate."""

    name = "sloppy-sdp"

    def sdp(self, sdp: str) -> str:
        return re.sub(r"(a=rtpmap:[^\r]*)", r"\1 ", re.sub(r"(?m)^o=.*\n", "", sdp)) + _BROKEN
