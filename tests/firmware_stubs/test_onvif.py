import base64
import hashlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import Request
from camrig.firmware_stubs.models import Generic
from camrig.firmware_stubs.onvif import discovery, service, soap
from camrig.firmware_stubs.onvif.pull_points import NotYet, PullPoints
from tests.emulator.farm.wire import authorization
from tests.firmware_stubs.media import H264

NOW = 1_800_000_000
OLD_SOAP = "http://schemas.xmlsoap.org/soap/envelope/"


def envelope(body, header="", version=soap.SOAP_12):
    return soap.envelope(body, header, {"s": version})


class Camera:
    def __init__(self, password=None):
        self.device = Device("cam", "10.1.0.2", "", Generic, {"main": H264}, password=password)
        self.points, self.path = PullPoints(), "/anywhere"

    def post(self, data, at=NOW, now=None, **headers):
        request = Request("http", "POST", self.path, headers, data, at)
        return service.answer(self.device, self.points, request, now or at).decode()

    def subscribe(self):
        reply = self.post(envelope("<CreatePullPointSubscription/>"))
        self.path = re.search(r"/onvif/subscription/\w+", reply)[0]


def token(password, created):
    digest = base64.b64encode(hashlib.sha1(f"abc{soap.time(created)}{password}".encode()).digest())
    return (
        f'<Security><UsernameToken><Username>admin</Username><Password Type="#PasswordDigest">'
        f"{digest.decode()}</Password><Nonce>YWJj</Nonce><Created>{soap.time(created)}</Created>"
        "</UsernameToken></Security>"
    )


def test_a_password_is_taken_as_a_fresh_token_or_by_digest():
    camera, call = Camera("pw"), "<GetProfiles/>"
    assert " 200 " in camera.post(envelope("<GetSystemDateAndTime/>"))
    assert " 200 " in camera.post(envelope(call, token("pw", NOW - 10)))
    assert "NotAuthorized" in camera.post(envelope(call, token("pw", NOW - 1000)))
    assert "NotAuthorized" in camera.post(envelope(call, token("no", NOW)))
    challenge = camera.post(envelope(call))
    assert challenge.startswith("HTTP/1.1 401 ")
    login = authorization(challenge, "POST", camera.path, "pw")
    assert " 200 " in camera.post(envelope(call), authorization=login)


def test_a_pull_waits_for_motion_and_a_subscription_lapses_unless_renewed():
    camera, pull = Camera(), envelope("<PullMessages><Timeout>PT5S</Timeout></PullMessages>")
    camera.subscribe()
    assert 'PropertyOperation="Initialized"' in camera.post(pull)
    with pytest.raises(NotYet):
        camera.post(pull)
    assert "NotificationMessage" not in camera.post(pull, now=NOW + 5)
    camera.points.see(True, NOW)
    assert re.search('"Changed".*"IsMotion" Value="true"', camera.post(pull))
    renew = envelope(f"<Renew><TerminationTime>{soap.time(NOW + 200)}</TerminationTime></Renew>")
    assert soap.time(NOW + 200) in camera.post(renew, NOW + 60)
    assert "No such subscription" in camera.post(pull, NOW + 201)


@pytest.mark.parametrize(
    "data",
    [
        b'<!DOCTYPE a [<!ENTITY b "main">]><a><Body><GetProfiles>&b;</GetProfiles></Body></a>',
        b'<?xml version="1.0" encoding="nonsense"?><a/>',
        envelope("<GetProfiles>" + "<a/>" * 1000 + "</GetProfiles>"),
    ],
    ids=["entity", "encoding", "size"],
)
def test_unsafe_xml_is_refused(data):
    assert "ter:WellFormed" in Camera().post(data)


@given(
    st.integers(0, 500),
    st.integers(0, 8),
    st.binary(max_size=6) | st.text("9TZ-+:P", max_size=6).map(str.encode),
)
def test_any_damaged_call_gets_an_answer(at, lost, junk):
    camera = Camera("pw")
    data = envelope("<Renew><TerminationTime>PT9S</TerminationTime></Renew>", token("pw", NOW))
    assert re.match("HTTP/1.1 40[01] ", camera.post(data[:at] + junk + data[at + lost :]))


@pytest.mark.parametrize("version", [OLD_SOAP, soap.SOAP_12])
@pytest.mark.parametrize(
    ("wanted", "matches"),
    [
        ("<Types/>", True),
        ("<Types>tds:Device</Types><Scopes>onvif://www.onvif.org/Profile</Scopes>", True),
        ("<Types>wprt:PrintDeviceType</Types>", False),
        ("<Scopes>onvif://www.onvif.org/Prof</Scopes>", False),
    ],
)
def test_probes(version, wanted, matches):
    datagram = envelope(f"<Probe>{wanted}</Probe>", "<MessageID>a&lt;b</MessageID>", version)
    probe = discovery.read_probe(datagram)
    answer = probe and discovery.answer(probe, Camera().device, NOW)
    assert bool(answer) == matches
    if answer:
        root = soap.parse(answer)
        assert (root.tag, soap.text(root, "RelatesTo")) == (f"{{{version}}}Envelope", "a<b")
