"""WS-Discovery (April 2005): a camera's answer to a Probe."""

import uuid
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote
from xml.sax.saxutils import escape

from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.onvif import soap
from camrig.firmware_stubs.onvif.soap import tags

GROUP, PORT = "239.255.255.250", 3702
LONGEST_WAIT = 0.5  # APP_MAX_DELAY, 2.4
DEVICE_PATH = "/onvif/device_service"
_ADDRESSING = "http://schemas.xmlsoap.org/ws/2004/08/addressing"
_DISCOVERY = "http://schemas.xmlsoap.org/ws/2005/04/discovery"
_NAMESPACES = {
    "a": _ADDRESSING,
    "d": _DISCOVERY,
    "dn": "http://www.onvif.org/ver10/network/wsdl",
    "tds": soap.NAMESPACES["tds"],
}


class Probe(NamedTuple):
    id: str
    soap: str  # the envelope's namespace: the answer is in the same version
    scopes: list[str]


@lru_cache(maxsize=8)  # every camera of a zone hears the same datagram
def read_probe(datagram: bytes) -> Probe | None:
    """None unless it is a Probe for a type that a camera is."""
    root = soap.parse(datagram)
    if root is None or soap.operation(root) != "Probe":
        return None
    types = {name.rpartition(":")[2] for name in soap.text(root, "Types").split()}
    if not types <= {"NetworkVideoTransmitter", "Device"}:
        return None
    old = "http://schemas.xmlsoap.org/soap/envelope/"
    version = old if old in root.tag else soap.SOAP_12
    return Probe(soap.text(root, "MessageID"), version, soap.text(root, "Scopes").split())


def scopes(device: Device) -> list[str]:
    names = [f"name/{quote(device.name)}", f"hardware/{quote(device.model.product)}"]
    paths = ["Profile/Streaming", "type/video_encoder", "type/Network_Video_Transmitter", *names]
    return [f"onvif://www.onvif.org/{path}" for path in paths]


def answer(probe: Probe, device: Device, now: float) -> bytes | None:
    own = scopes(device)
    for wanted in probe.scopes:  # 5.1: a prefix, by whole segments
        if not any(f"{scope}/".startswith(wanted.rstrip("/") + "/") for scope in own):
            return None
    header = tags(
        "a",
        MessageID=uuid.uuid4().urn,
        RelatesTo=escape(probe.id),
        To=f"{_ADDRESSING}/role/anonymous",
        Action=f"{_DISCOVERY}/ProbeMatches",
    )
    header += f'<d:AppSequence InstanceId="{int(now)}" MessageNumber="1"/>'
    identity = tags("a", Address=uuid.uuid5(uuid.NAMESPACE_OID, device.serial).urn)
    match = tags("a", EndpointReference=identity) + tags(
        "d",
        Types="dn:NetworkVideoTransmitter tds:Device",
        Scopes=" ".join(own),
        XAddrs=device.url(DEVICE_PATH),
        MetadataVersion=1,
    )
    body = tags("d", ProbeMatches=tags("d", ProbeMatch=match))
    return soap.envelope(body, header, {"s": probe.soap} | _NAMESPACES)
