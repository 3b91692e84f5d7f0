from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class Lockout(Quirk):
    """After three bad logins, the right password is refused too for half an hour.

    Reported of Hikvision devices and of a Dahua NVR5208-8P-4KSE. They shut out only the guilty
    address, where ours shuts out all, and the count of three is our choice. It breaks no rule.
    https://github.com/evercam/evercam-server/issues/91
    https://github.com/rroller/dahua/issues/729
    """

    name = "lockout"
    protocols = ("rtsp", "http", "onvif")
    needs_password = True
    tries, seconds = 3, 1800
    _failures, _until = 0, 0.0

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        if request.at < self._until:
            return device.challenge(request)
        return answer

    def reply(self, reply: Reply, request: Request) -> Reply:
        if request.at >= self._until and _bad_login(reply, request):
            self._failures += 1
            if self._failures == self.tries:
                self._failures, self._until = 0, request.at + self.seconds
        return reply


def _bad_login(reply: Reply, request: Request) -> bool:
    if "authorization" in request.headers:
        return reply.status == 401 and "stale=" not in reply.header("WWW-Authenticate")
    return request.protocol == "onvif" and b">ter:NotAuthorized<" in (reply.body or b"")
