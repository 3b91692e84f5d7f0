"""The parser and the dialogue, given anything at all."""

from itertools import pairwise
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import LONGEST_BODY, LONGEST_HEAD, Request
from camrig.firmware_stubs.models import Axis, Generic
from camrig.firmware_stubs.rtsp import Dialogue
from camrig.firmware_stubs.rtsp_parser import Interleaved, Malformed, Parser
from tests.emulator.farm.wire import PASSWORD, authorization
from tests.firmware_stubs.media import H264, cached

TALK = (
    b"DESCRIBE rtsp://cam/main RTSP/1.0\r\nCSeq: 1\r\nAuthorization: Digest nonce=1, qop\r\n\r\n"
    b"SETUP rtsp://cam/main/trackID=0 RTSP/1.0\nCSeq: 2\nTransport: RTP/AVP;client_port=8-9\n\n"
    b"$\x01\x00\x04\r\n\r\n"
    b"\r\nSET_PARAMETER * RTSP/1.0\r\nCSeq: 3\r\nContent-Length: 3\r\n\r\n$ab"
    b"PLAY rtsp://cam/main RTSP/1.0\r\nCSeq: 4\r\n\r\n"
)


def parsed(*pieces):
    parser = Parser()
    return [message for piece in pieces for message in parser.receive(piece, 0)]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return dict.fromkeys(("main", "sub"), Clip(cached(tmp_path_factory, H264)))


def dialogue(clips, model=Generic, password=None):
    player = Mock(**{"add.return_value": (1, 6970), "play.return_value": {}})
    device = Device("cam", "10.1.0.2", "", model, {}, password=password)
    return Dialogue(device, clips, lambda stream: player)


@given(st.sets(st.integers(1, len(TALK) - 1)))
def test_messages_may_arrive_in_any_pieces(cuts):
    messages = parsed(*(TALK[a:b] for a, b in pairwise([0, *sorted(cuts), len(TALK)])))
    assert messages == parsed(TALK)
    assert (len(messages), messages[2], messages[3].body) == (5, Interleaved(1), b"$ab")


@settings(max_examples=500)
@given(st.integers(0, len(TALK)), st.integers(0, 8), st.binary(max_size=12), st.booleans())
def test_damaged_talk_gets_replies_or_is_malformed(clips, at, lost, junk, guarded):
    camera, status = dialogue(clips, password="x" if guarded else None), 400
    try:
        for message in Parser().receive(TALK[:at] + junk + TALK[at + lost :], 0):
            if isinstance(message, Request):
                head = camera.answer(message).partition(b"\r\n\r\n")[0]
                assert head.startswith(b"RTSP/1.0 ")
                assert head.count(b"\n") == head.count(b"\r\n") == head.count(b"\r")
                assert not guarded or b" 200 " not in head[:13]
    except Malformed as error:
        status = error.status
    assert status in (400, 413, 505)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", 400),
        (b"PLAY * RTSP/2.0\r\n\r\n", 505),
        (b"PLAY * RTSP/1.0\r\nContent-Length: -1\r\n\r\n", 400),
        (b"PLAY * RTSP/1.0\r\nContent-Length: %d\r\n\r\n" % (LONGEST_BODY + 1), 413),
        (b"P" * LONGEST_HEAD, 413),
    ],
    ids=["http", "version", "length", "body", "head"],
)
def test_refusals(data, status):
    with pytest.raises(Malformed) as caught:
        parsed(data)
    assert caught.value.status == status


def test_a_nonce_goes_stale_with_age_on_an_axis_and_with_a_reboot(clips):
    def describe(camera, at, **headers):
        request = Request(
            "rtsp", "DESCRIBE", Axis.rtsp_paths["main"], {"cseq": "1"} | headers, at=at
        )
        return camera.answer(request).decode()

    camera, rebooted = (dialogue(clips, Axis, PASSWORD) for _ in range(2))
    login = authorization(describe(camera, 1000), "DESCRIBE", "/")
    assert " 200 " in describe(camera, 1150, authorization=login)
    assert "stale=true" in describe(camera, 1151, authorization=login)
    assert "stale=true" in describe(rebooted, 1001, authorization=login)
