from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class StrictKeepalive(Quirk):
    """The session ends at its time-out unless GET_PARAMETER arrives. OPTIONS and RTCP do not count.

    Axis cameras are reported to need GET_PARAMETER over UDP, and the EvoStream server to ignore
    OPTIONS; no one device is confirmed to ignore both signs. RFC 2326 counts any request (12.37)
    and RTCP reports (appendix A).
    https://github.com/ZoneMinder/zoneminder/pull/560
    https://github.com/Streamedian/html5_rtsp_player/issues/73
    """

    name = "strict-keepalive"

    def keeps_alive(self, does: bool, sign: str) -> bool:
        return sign == "GET_PARAMETER"


class RefusedKeepalive(Quirk):
    """GET_PARAMETER is advertised, but gets 454 and does not keep the session alive.

    The 454 is reported of an MJSXJ03HL with Thingino firmware of December 2024. An empty
    GET_PARAMETER is a ping (RFC 2326, 10.8), and 454 is for an unknown session (11.3.5).
    https://github.com/themactep/thingino-firmware/issues/490
    """

    name = "refused-keepalive"

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        return Reply(454) if request.method == "GET_PARAMETER" else answer
