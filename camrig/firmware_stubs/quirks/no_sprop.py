import base64
import re

from camrig.firmware_stubs.quirk import NAL_CODECS, Quirk


class NoSprop(Quirk):
    """The SDP has no parameter sets, so a client must wait for those in the stream.

    Reported of Hikvision's "HIK Media Server V3.5.43". It breaks no rule: they are optional
    (RFC 6184, 8.1).
    https://github.com/bluenviron/gortsplib/issues/88
    """

    name = "no-sprop"
    codecs = NAL_CODECS

    def sdp(self, sdp: str) -> str:
        return re.sub(r"a=fmtp:\d+ \r\n", "", re.sub(r";?sprop-[^;\r]*", "", sdp))


class SpropComma(Quirk):
    """The SDP has the SPS and a trailing comma, and no PPS.

    Reported of some Hikvision cameras. Each item of the list is a parameter set (RFC 6184, 8.1).
    https://github.com/FFmpeg/FFmpeg/pull/181
    """

    name = "sprop-comma"
    codecs = ("h264",)

    def sdp(self, sdp: str) -> str:
        return re.sub(r"(sprop-parameter-sets=[^,]*,)[^;\r]*", r"\1", sdp)


class SpropStartCodes(Quirk):
    """Each parameter set in the SDP begins with a start code, which RFC 6184, 8.1 leaves out.

    Reported of an unnamed H.264 camera. No device is confirmed to do it in H.265.
    https://github.com/scottlamb/moonfire-nvr/issues/213
    """

    name = "sprop-start-codes"
    codecs = NAL_CODECS

    def sdp(self, sdp: str) -> str:
        def prefixed(found: re.Match[str]) -> str:
            units = (b"\0\0\0\1" + base64.b64decode(text) for text in found[2].split(","))
            return found[1] + b",".join(map(base64.b64encode, units)).decode()

        return re.sub(r"(sprop-[a-z-]+=)([^;\r]*)", prefixed, sdp)
