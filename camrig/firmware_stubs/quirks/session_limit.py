from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class SessionLimit(Quirk):
    """Past two streams, SETUP gets 453 and HTTP video gets 503. Abandoned sessions count too."""

    name = "session-limit"
    protocols = ("rtsp", "http")
    limit = 2

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        model = device.model
        if request.protocol == "http":
            opens = bool(model.find({"video": model.video_path}, request.target))
        else:
            opens = request.method == "SETUP" and "session" not in request.headers
        return self.refusal(request, device) if opens and device.streams >= self.limit else answer

    def refusal(self, request: Request, device: Device) -> Reply:
        return Reply(453 if request.protocol == "rtsp" else 503)


class SessionLimit401(SessionLimit):
    """Past two streams the answer is 401, as if the password were wrong, as from a Dahua."""

    name = "session-limit-401"
    needs_password = True

    def refusal(self, request: Request, device: Device) -> Reply:
        return device.challenge(request)


class OneClient(SessionLimit):
    """A second stream is refused while the first is open."""

    name = "one-client"
    limit = 1
