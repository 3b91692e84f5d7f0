from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camrig.firmware_stubs.http import LONGEST_REQUEST, Exchange, Resource, Wanted

REQUEST = b"GET /video?t=1 HTTP/1.1\r\nHost: gate-1\r\n\r\n"


def outcome(*pieces):
    exchange = Exchange()
    return next(filter(None, map(exchange.receive, pieces)), None)


@given(st.sets(st.integers(1, len(REQUEST) - 1)))
def test_a_request_may_arrive_in_any_pieces(cuts):
    edges = [0, *sorted(cuts), len(REQUEST)]
    pieces = [REQUEST[start:end] for start, end in pairwise(edges)]
    assert outcome(*pieces[:-1]) is None
    assert outcome(*pieces) == Wanted(Resource.VIDEO, head_only=False)


@given(st.integers(0, len(REQUEST)), st.integers(0, 8), st.binary(max_size=20))
def test_any_damaged_request_gets_an_answer_by_the_end_of_input(at, lost, junk):
    answer = outcome(REQUEST[:at] + junk + REQUEST[at + lost :], b"")
    assert isinstance(answer, Wanted) or answer.startswith(b"HTTP/1.1 4")


@pytest.mark.parametrize(
    ("request_", "status", "has"),
    [
        (b"GET /other HTTP/1.0\r\n\r\n", 404, b"/video or /snapshot.jpg"),
        (b"POST /video HTTP/1.0\r\n\r\n", 405, b"Allow: GET, HEAD"),
        (b"GET http://[ HTTP/1.0\r\n\r\n", 400, b""),
        (b"\x16\x03\x01", 400, b""),
        (b"GET /video HTTP/1.0\r\nX: " + b"x" * LONGEST_REQUEST + b"\r\n\r\n", 431, b""),
    ],
    ids=["path", "method", "target", "tls", "size"],
)
def test_refusals(request_, status, has):
    answer = outcome(request_)
    assert answer.startswith(b"HTTP/1.1 %d " % status)
    assert has in answer


def test_a_refused_head_has_no_body():
    assert outcome(b"HEAD /other HTTP/1.0\r\n\r\n").endswith(b"\r\n\r\n")
