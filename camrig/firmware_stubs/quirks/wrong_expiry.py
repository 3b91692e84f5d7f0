import re
from dataclasses import replace
from datetime import datetime

from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.onvif import soap
from camrig.firmware_stubs.quirk import Quirk

_ZONE = -5 * 3600


class WrongExpiry(Quirk):
    """A subscription's TerminationTime is local time, five hours behind, but is marked as UTC.

    Hikvision doorbells are reported to give a TerminationTime that is not UTC, against ONVIF Core,
    9.1.3. The offset and the mark are our choice.
    https://github.com/home-assistant/core/pull/36393
    """

    name = "wrong-expiry"
    protocols = ("onvif",)

    def reply(self, reply: Reply, request: Request) -> Reply:
        def local(found: re.Match[bytes]) -> bytes:
            return soap.time(datetime.fromisoformat(found[0].decode()).timestamp() + _ZONE).encode()

        if request.protocol != "onvif" or not reply.body:
            return reply
        return replace(reply, body=re.sub(rb"(?<=TerminationTime>)\d[^<]+", local, reply.body))


class RefusedRenew(Quirk):
    """Renew gets ResourceUnknownFault, so a client must subscribe afresh.

    Reported of an ONVIF_IPNC F4G, firmware 2.1.0-20211214SG. WS-BaseNotification keeps that fault
    for a subscription that does not exist.
    https://github.com/home-assistant/core/issues/81963
    """

    name = "refused-renew"
    protocols = ("onvif",)

    def answer(self, answer: Reply | None, request: Request, device: Device) -> Reply | None:
        if request.method == "Renew":
            return soap.fault("ResourceUnknownFault", "Unknown resource", prefix="wsrf-rw")
        return answer
