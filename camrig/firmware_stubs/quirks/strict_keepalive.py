from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class StrictKeepalive(Quirk):
    """The session ends at its time-out unless GET_PARAMETER arrives. OPTIONS and RTCP do not count.

    RFC 2326, appendix A lets any request or RTCP report keep it alive.
    """

    name = "strict-keepalive"

    def keeps_alive(self, does: bool, sign: str) -> bool:
        return sign == "GET_PARAMETER"


class RefusedKeepalive(Quirk):
    """GET_PARAMETER is advertised, but gets 454 and does not keep the session alive."""

    name = "refused-keepalive"

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        return Reply(454) if request.method == "GET_PARAMETER" else answer
