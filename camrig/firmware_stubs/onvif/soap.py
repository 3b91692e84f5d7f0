"""SOAP envelopes. Names are matched without their namespaces, as cameras do."""

import base64
import hashlib
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from camrig.firmware_stubs.auth import USER, same
from camrig.firmware_stubs.message import Reply

SOAP_12 = "http://www.w3.org/2003/05/soap-envelope"
NAMESPACES = {
    "tt": "http://www.onvif.org/ver10/schema",
    "tds": "http://www.onvif.org/ver10/device/wsdl",
    "trt": "http://www.onvif.org/ver10/media/wsdl",
    "tev": "http://www.onvif.org/ver10/events/wsdl",
    "ter": "http://www.onvif.org/ver10/error",
    "tns1": "http://www.onvif.org/ver10/topics",
    "wsa": "http://www.w3.org/2005/08/addressing",
    "wsnt": "http://docs.oasis-open.org/wsn/b-2",
    "wsrf-rw": "http://docs.oasis-open.org/wsrf/rw-2",
    "wstop": "http://docs.oasis-open.org/wsn/t-1",
    "xs": "http://www.w3.org/2001/XMLSchema",
}
_MOST_TAGS = 300  # five times what a request has, and under a millisecond to parse
_CLOCK_SLACK = 300  # seconds by which a token's time may be off


def parse(data: bytes) -> Element | None:
    """None for anything but short XML without a DTD, and so without entities."""
    if data.count(b"<") > _MOST_TAGS:
        return None
    try:
        root: Element = fromstring(data, forbid_dtd=True)
    except (ParseError, ValueError, LookupError):
        return None
    return root


def operation(root: Element) -> str:
    first = root.find("{*}Body/*")
    return "" if first is None else first.tag.rpartition("}")[2]


def text(root: Element, name: str) -> str:
    return root.findtext(f".//{{*}}{name}", "").strip()


def time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def seconds(time: str) -> float:
    """Raises ValueError. A time without a zone is UTC."""
    parsed = datetime.fromisoformat(time)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def tags(prefix: str, **children: object) -> str:
    """Elements in the order given. Values are XML: the caller escapes text."""
    return "".join(f"<{prefix}:{tag}>{value}</{prefix}:{tag}>" for tag, value in children.items())


def envelope(body: str, header: str, namespaces: dict[str, str]) -> bytes:
    declared = "".join(f' xmlns:{prefix}="{uri}"' for prefix, uri in namespaces.items())
    parts = tags("s", Header=header, Body=body)
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><s:Envelope{declared}>{parts}</s:Envelope>'.encode()
    )


def reply(body: str, status: int = 200) -> Reply:
    headers = (("Content-Type", "application/soap+xml; charset=utf-8"),)
    return Reply(status, headers, envelope(body, "", {"s": SOAP_12} | NAMESPACES))


def fault(code: str, reason: str, prefix: str = "ter") -> Reply:
    codes = tags("s", Value="s:Sender", Subcode=tags("s", Value=f"{prefix}:{code}"))
    parts = tags("s", Code=codes, Reason=f'<s:Text xml:lang="en">{reason}</s:Text>')
    return reply(tags("s", Fault=parts), 400)


def token_fits(token: Element, password: str, now: float) -> bool:
    """Checks a WS-Security UsernameToken (Username Token Profile 1.1, 3.1)."""
    given = token.find("{*}Password")
    if given is None or text(token, "Username") != USER:
        return False
    if not given.get("Type", "").endswith("#PasswordDigest"):
        return same(given.text or "", password)
    created = text(token, "Created")
    try:
        nonce, age = base64.b64decode(text(token, "Nonce")), now - seconds(created)
    except ValueError:
        return False
    right = base64.b64encode(hashlib.sha1(nonce + (created + password).encode()).digest())
    return abs(age) <= _CLOCK_SLACK and same(text(token, "Password"), right.decode())
