"""Wires Swank's processes together.

The guardian makes every channel and keeps both ends open, so a channel and whatever waits in it
outlive the processes on either side.
"""

import fcntl
import gc
import os
import socket
from contextlib import ExitStack, suppress
from functools import partial
from io import FileIO
from typing import Any

from camrig.errors import UsageError
from camrig.system.service import files, serving
from camrig.system.service.address import Address
from camrig.system.service.backoff import Backoff
from camrig.system.swank import detector, reader, web
from camrig.system.swank.cameras import Camera
from camrig.system.swank.guardian import Child, Pulse, guard
from camrig.system.swank.keys import Keys
from camrig.system.swank.memories import Memories
from camrig.system.swank.settings import Settings

_PIPE_SIZE = 1 << 20  # the most that a stock kernel grants; dozens of records
_FLUSH = 6.0  # seconds; a recording Writer gives up after 5


def serve(cameras: list[Camera], address: Address, settings: Settings) -> None:
    """Become the guardian, until SIGTERM or SIGINT."""
    if (limit := serving.raise_descriptor_limit()) < len(cameras) + 64:
        raise UsageError(f"{limit} open files are too few for these cameras: raise `ulimit -Hn`")
    keys = Keys(settings.data)
    with ExitStack() as stack:
        try:
            stack.enter_context(files.lock(settings.data / "lock"))
        except BlockingIOError:
            raise UsageError(f"another Swank uses {settings.data}: choose another --data") from None
        listener = serving.bind(address)
        results_in, results_out = map(FileIO, os.pipe2(os.O_NONBLOCK), "rw")
        with suppress(PermissionError):
            fcntl.fcntl(results_out, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        offers_in, offers_out = socket.socketpair(type=socket.SOCK_SEQPACKET)
        to_web, to_reader = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ends: list[socket.socket | FileIO] = [listener, results_in, results_out]
        ends += [offers_in, offers_out, to_web, to_reader]
        for end in ends:
            stack.callback(end.close)

        def child(title: str, main: partial[None], cap: float, **limits: Any) -> Child:
            def isolated() -> None:
                for end in ends:
                    if end not in main.args:
                        end.close()
                main()

            return Child(title, isolated, Backoff(first=cap / 32, cap=cap, steady=cap), **limits)

        web_pulse, reader_pulse = Pulse(), Pulse()
        show = partial(web.run, settings, keys, web_pulse, listener, results_in, to_reader)
        read = partial(reader.run, cameras, settings, reader_pulse, offers_in, to_web)
        memories = Memories(camera.name for camera in cameras)
        detect = partial(detector.run, settings.detector, memories, offers_out, results_out)
        children = [
            child("web", show, cap=2, pulse=web_pulse),
            child(
                "reader", read, cap=2, pulse=reader_pulse, grace=_FLUSH if settings.record else 0
            ),
            *(
                child(f"detector-{number + 1}", detect, 0.5, max_memory=settings.detector_memory)
                for number in range(settings.detectors)
            ),
        ]
        gc.freeze()  # or each child's collector would write to, and so copy, all imported code
        guard(children)
