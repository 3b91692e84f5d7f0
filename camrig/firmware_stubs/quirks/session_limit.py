from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.quirk import Quirk


class SessionLimit(Quirk):
    """Past two streams, SETUP gets 453 and HTTP video gets 503. Abandoned sessions count too.

    453 is reported of a WIWACAM 4K that was asked for three streams. It breaks no rule (RFC 2326,
    11.3.4). No device is confirmed to answer 503.
    https://github.com/keshavdv/unifi-cam-proxy/issues/340
    """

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
    """Past two streams the answer is 401, as if the password were wrong.

    Reported of a Dahua PF8-PV's HTTP interface, at a higher limit; no device is confirmed to do it
    over RTSP. 401 means that valid credentials are lacking (RFC 9110, 15.5.2).
    https://github.com/rroller/dahua/issues/603
    """

    name = "session-limit-401"
    needs_password = True

    def refusal(self, request: Request, device: Device) -> Reply:
        return device.challenge(request)


class OneClient(SessionLimit):
    """A second stream is refused while the first is open.

    ESP32 cameras are reported to serve one stream at a time. No device is confirmed to refuse the
    second with an error, as ours does. It breaks no rule.
    https://github.com/easytarget/esp32-cam-webserver/issues/202
    https://github.com/eloquentarduino/EloquentVision/issues/8
    """

    name = "one-client"
    limit = 1
