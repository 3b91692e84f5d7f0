from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class BadContentBase(Quirk):
    """Content-Base has no scheme.

    Reported of an SV3C SV-B01POE-1080P-L, firmware V3.0.2.1 of 2020-05-05. The header takes an
    absolute URL (RFC 2326, 12.11).
    https://github.com/scottlamb/moonfire-nvr/issues/356
    """

    name = "bad-content-base"

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Content-Base", "rtsp://", "")


class DoubledScheme(Quirk):
    """Content-Base has the scheme twice.

    Reported of a Vikylin YC2367C-ISU-28. The header should be the base of the tracks' URLs
    (RFC 2326, C.1.1), and this one names the host `rtsp`.
    https://github.com/AlexxIT/go2rtc/issues/830
    """

    name = "doubled-scheme"

    def reply(self, reply: Reply, request: Request) -> Reply:
        return reply.changing("Content-Base", "rtsp://", "rtsp://rtsp://")
