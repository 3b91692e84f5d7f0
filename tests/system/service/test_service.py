import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camrig.errors import UsageError
from camrig.system.service import files, frames, serving, tokens
from camrig.system.service.address import Address, parse_address
from camrig.system.service.backoff import Backoff


@given(st.lists(st.binary(max_size=40)), st.integers(1, 50))
def test_frames_survive_any_cut(bodies, step):
    stream = b"".join(map(frames.frame, bodies))
    deframer = frames.Deframer(40)
    pieces = [stream[at : at + step] for at in range(0, len(stream), step)]
    assert [body for piece in pieces for body in deframer.feed(piece)] == bodies


def test_a_long_frame_is_refused_by_its_length_alone():
    with pytest.raises(frames.FrameTooLong):
        frames.Deframer(40).feed(frames.LENGTH.pack(41))


def test_addresses():
    assert parse_address("80") == parse_address(":80") == ("127.0.0.1", 80)
    assert str(parse_address("[::1]:80")) == "[::1]:80"
    for wrong in ("host", "host:70000", "http://host:80"):
        with pytest.raises(ValueError, match="write it like"):
            parse_address(wrong)


def test_a_taken_port_names_the_option():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="listen"):
        serving.bind(Address(*taken.getsockname()))


def test_a_token_is_kept_for_its_owner(tmp_path):
    path = tmp_path / "data" / "token"
    token = tokens.stored_token(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert tokens.matches(tokens.stored_token(path), tokens.digest(token))
    assert not tokens.matches("é", token)
    path.write_text("\n")
    with pytest.raises(UsageError, match="empty"):
        tokens.stored_token(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    files.write_atomically(path, b"old")
    with pytest.raises(TypeError):
        files.write_atomically(path, "not bytes")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_backoff_grows_to_its_cap_and_starts_over():
    backoff = Backoff(first=1, cap=4, steady=10)
    for lasted, most in [(0, 1), (0, 2), (0, 4), (0, 4), (10, 1)]:
        assert most / 2 <= backoff.after(lasted) <= most
