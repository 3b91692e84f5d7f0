import re

from camrig.firmware_stubs.quirk import Quirk

_BROKEN = "m=application 0 RTP/AVP 98\r\nb=AS:8\r\na=control:trackID=9\r\n"


class SloppySdp(Quirk):
    """The SDP has no `o=` line, a space after each clock rate, and a track with no clock rate.

    Three devices in one: a camera with the "macro-video rtsp server", unnamed cameras, and a
    Samsung SNH-P6410BN. They break RFC 8866, 5.2, 6.6 and 8.2.3.
    https://github.com/scottlamb/retina/issues/52
    https://github.com/scottlamb/moonfire-nvr/issues/213
    https://github.com/bluenviron/mediamtx/issues/832
    """

    name = "sloppy-sdp"

    def sdp(self, sdp: str) -> str:
        return re.sub(r"(a=rtpmap:[^\r]*)", r"\1 ", re.sub(r"(?m)^o=.*\n", "", sdp)) + _BROKEN
