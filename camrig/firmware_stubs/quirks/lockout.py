from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class Lockout(Quirk):
    """After three bad logins, the right password is refused too for five minutes."""

    name = "lockout"
    protocols = ("rtsp", "http", "onvif")
    needs_password = True
    tries, seconds = 3, 300
    _failures, _until = 0, 0.0

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        if request.at < self._until:
            return device.challenge(request)
        return answer

    def reply(self, reply: Reply, request: Request) -> Reply:
        if "authorization" in request.headers and request.at >= self._until:
            wrong = reply.status == 401 and "stale=" not in reply.header("WWW-Authenticate")
            self._failures += wrong
            if self._failures == self.tries:
                self._failures, self._until = 0, request.at + self.seconds
        return reply
