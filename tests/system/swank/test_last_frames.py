"""Frames wait up to a second before Swank reads them. A stop or a failure must not lose those."""

import asyncio
import socket
import threading
from contextlib import suppress

import pytest

from camrig.system.swank import rtsp_source
from camrig.system.swank.frames import Frame
from camrig.system.swank.pump import Pump


def test_what_waits_in_the_socket_is_taken_at_a_stop():
    async def stopped(sock):
        pump = asyncio.create_task(Pump(sock, taken.append, None).run())
        await asyncio.sleep(0)
        pump.cancel()
        with suppress(asyncio.CancelledError):
            await pump

    taken, (camera, ours) = [], socket.socketpair()
    with camera, ours:
        ours.setblocking(False)
        camera.send(b"last words")
        asyncio.run(stopped(ours))
    assert taken == [b"last words"]


def test_an_unfinished_batch_is_handed_over_before_a_failure():
    def frames():
        yield from (("h264", Frame(data, True, 0, 0)) for data in (b"a", b"b", b"c"))
        raise ConnectionError

    taken = []
    batches = rtsp_source._batches(frames(), threading.Event())
    with pytest.raises(ConnectionError):
        taken.extend(frame.data for _, batch in batches for frame in batch)
    assert taken == [b"a", b"b", b"c"]
