import asyncio
import gc
import weakref
from contextlib import suppress

import pytest

from camrig.system.swank import http_source
from camrig.system.swank.cameras import parse_camera
from camrig.system.swank.splitters import MotionJpeg
from tests.system.swank.world import jpeg, scene


class Sink:
    recording, sparse, taken = None, False, 0

    def take(self, codec, frames):
        self.taken += len(frames)


async def failure(paddings):
    """Why reading ends, from a camera that sends one picture, and then only boundaries."""

    async def answer(request, out):
        with suppress(ConnectionError):
            await request.readuntil(b"\r\n\r\n")
            out.write(b"HTTP/1.0 200 OK\r\n\r\n" + jpeg(scene(0)))
            for _ in range(paddings):
                out.write(b"--frame\r\n")
                await out.drain()
                await asyncio.sleep(0.1)
        out.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        url, sink = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", Sink()
        try:
            await http_source.read(parse_camera("gate", url), sink)
        except OSError as error:
            assert sink.taken == 1
            return str(error)


def test_a_camera_that_sends_bytes_but_no_more_pictures_is_lost(monkeypatch):
    monkeypatch.setattr(http_source, "NO_FRAME", 0.1)
    assert "no picture for" in asyncio.run(failure(paddings=200))


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_a_lost_connections_buffers_are_freed_at_once(monkeypatch, no_collector):
    splitters = [MotionJpeg()]
    splitter = weakref.ref(splitters[0])
    monkeypatch.setattr(http_source, "choose_splitter", lambda *_: splitters.pop())
    assert asyncio.run(failure(paddings=0)) == "it closed the connection"
    assert splitter() is None
