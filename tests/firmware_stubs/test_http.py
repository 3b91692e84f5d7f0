from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camrig.firmware_stubs import http
from camrig.firmware_stubs.device import Device
from camrig.firmware_stubs.message import LONGEST_BODY, LONGEST_HEAD, Reply, Request
from camrig.firmware_stubs.models import Generic

REQUEST = b"POST /onvif?t=1 HTTP/1.1\r\nHost: gate-1\r\nContent-Length: 4\r\n\r\nbody"


def outcome(*pieces):
    exchange = http.Exchange()
    return next(filter(None, (exchange.receive(piece, 0) for piece in pieces)), None)


def routed(*pieces):
    found = outcome(*pieces)
    device = Device("gate-1", "10.1.0.2", "", Generic, {})
    return http.route(device, found) if isinstance(found, Request) else found


@given(st.sets(st.integers(1, len(REQUEST) - 1)))
def test_a_request_may_arrive_in_any_pieces(cuts):
    edges = [0, *sorted(cuts), len(REQUEST)]
    pieces = [REQUEST[start:end] for start, end in pairwise(edges)]
    assert outcome(*pieces[:-1]) is None
    assert outcome(*pieces) == outcome(REQUEST)
    assert outcome(REQUEST).body == b"body"


@given(st.integers(0, len(REQUEST)), st.integers(0, 8), st.binary(max_size=20))
def test_any_damaged_request_gets_an_answer_by_the_end_of_input(at, lost, junk):
    answer = routed(REQUEST[:at] + junk + REQUEST[at + lost :], b"")
    assert answer == "onvif" or (isinstance(answer, Reply) and 400 <= answer.status < 500)


@pytest.mark.parametrize(
    ("request_", "status", "has"),
    [
        (b"GET /other HTTP/1.0\r\n\r\n", 404, b"/video or /snapshot.jpg"),
        (b"POST /video HTTP/1.0\r\n\r\n", 405, b"Allow: GET, HEAD"),
        (b"GET http://[ HTTP/1.0\r\n\r\n", 404, b""),
        (b"\x16\x03\x01", 400, b""),
        (b"GET /video HTTP/1.0\r\nX: " + b"x" * LONGEST_HEAD + b"\r\n\r\n", 431, b""),
        (b"POST / HTTP/1.0\r\nContent-Length: 999999\r\n\r\n" + bytes(2 * LONGEST_BODY), 413, b""),
    ],
    ids=["path", "method", "target", "tls", "head", "body"],
)
def test_refusals(request_, status, has):
    answer = http.encode(routed(request_))
    assert answer.startswith(b"HTTP/1.1 %d " % status)
    assert has in answer


def test_the_answer_to_head_has_no_body():
    assert http.encode(http.refusal(404), head_only=True).endswith(b"\r\n\r\n")
