"""Cameras that offer only what a row needs, so that a recorder which has the choice takes that.

The exam's scenario loads this as a plugin. They get no rows of their own.
"""

from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirk import Quirk


class OnlyHttp(CameraModel):
    """Has no RTSP, so its HTTP stream is the one in a recorder's configuration."""

    name = "exam-only-http"
    rtsp_paths = {}


class OnlyTcp(Quirk):
    """SETUP gets 461, Unsupported Transport, unless it asks for TCP."""

    name = "exam-only-tcp"
    transport = "tcp"

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        tcp = "/TCP" in request.headers.get("transport", "").partition(",")[0].upper()
        refused = request.method == "SETUP" and tcp != (self.transport == "tcp")
        return Reply(461) if refused else answer


class OnlyUdp(OnlyTcp):
    """SETUP gets 461 unless it asks for UDP."""

    name = "exam-only-udp"
    transport = "udp"
