"""Answers an ONVIF call. Its body says which it is, since clients post to the wrong paths."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from camrig.firmware_stubs import http
from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Reply, Request
from camrig.firmware_stubs.onvif import soap
from camrig.firmware_stubs.onvif.descriptions import OPERATIONS, Call, Refused
from camrig.firmware_stubs.onvif.pull_points import PullPoints

# ONVIF Core, 5.9.2: the class PRE_AUTH. A client needs the time to make a token at all.
_OPEN = {"GetSystemDateAndTime", "GetServices", "GetCapabilities", "GetServiceCapabilities"}


def answer(device: Device, points: PullPoints, posted: Request, now: float) -> bytes:
    """Raises NotYet for a pull that has to wait."""
    if (root := soap.parse(posted.body)) is None:
        return http.encode(soap.fault("WellFormed", "Send a short XML envelope, without a DTD"))
    request = replace(posted, protocol="onvif", method=soap.operation(root))
    reply = (
        (None if request.method in _OPEN else _check_login(device, posted, root))
        or device.intercept(request)
        or _carry_out(points, request, Call(device, root, now))
    )
    return http.encode(device.quirks.apply("reply", reply, request))


def _check_login(device: Device, posted: Request, root: Element) -> Reply | None:
    token = root.find("{*}Header/{*}Security/{*}UsernameToken")
    if token is None or device.password is None or "authorization" in posted.headers:
        return device.check_login(posted)
    if soap.token_fits(token, device.password, posted.at):
        return None
    return soap.fault("NotAuthorized", "Sender not authorized")


def _carry_out(points: PullPoints, request: Request, call: Call) -> Reply:
    try:
        if describe := OPERATIONS.get(request.method):
            prefix, content = describe(call)
        else:
            prefix, content = points.carry_out(request.method, call, request.target, request.at)
    except Refused as refusal:
        return soap.fault(*refusal.args)
    return soap.reply(soap.tags(prefix, **{f"{request.method}Response": content}))
