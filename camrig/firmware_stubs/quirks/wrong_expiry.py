import re
from dataclasses import replace
from datetime import datetime

from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.onvif import soap
from camrig.firmware_stubs.quirk import Quirk

_ZONE = -5 * 3600


class WrongExpiry(Quirk):
    """A subscription's TerminationTime is local time, five hours behind, but is marked as UTC."""

    name = "wrong-expiry"
    protocols = ("onvif",)

    def reply(self, reply: Reply, request: Request) -> Reply:
        def local(found: re.Match[bytes]) -> bytes:
            return soap.time(datetime.fromisoformat(found[0].decode()).timestamp() + _ZONE).encode()

        if request.protocol != "onvif" or not reply.body:
            return reply
        return replace(reply, body=re.sub(rb"(?<=TerminationTime>)\d[^<]+", local, reply.body))


class RefusedRenew(Quirk):
    """Renew gets a fault, so a client must subscribe afresh."""

    name = "refused-renew"
    protocols = ("onvif",)

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        if request.method == "Renew":
            return soap.fault("ActionNotSupported", "Renew is not supported")
        return answer
