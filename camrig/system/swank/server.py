"""Wires Swank's processes together.

The guardian makes every channel and keeps both ends open, so a channel and whatever waits in it
outlive the processes on either side.
"""

import fcntl
import gc
import logging
import os
import resource
import socket
from contextlib import ExitStack, suppress
from functools import partial
from io import FileIO

from camrig.system.swank import detector, reader, web
from camrig.system.swank.alerts import Alerts
from camrig.system.swank.backoff import Backoff
from camrig.system.swank.cameras import Camera
from camrig.system.swank.guardian import Child, guard

log = logging.getLogger(__name__)

_PIPE_SIZE = 1 << 20  # the most that a stock kernel grants; dozens of records


def bind(host: str, port: int) -> socket.socket:
    """Bound but not listening: the web process opens the port once it can answer."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise OSError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    return listener


def _raise_descriptor_limit(cameras: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    if hard < cameras + 64:
        log.warning("%d open files are too few for %d cameras: raise `ulimit -Hn`", hard, cameras)


def serve(
    cameras: list[Camera], listener: socket.socket, alerts: Alerts, interval: float, detectors: int
) -> None:
    """Become the guardian, until SIGTERM or SIGINT."""
    _raise_descriptor_limit(len(cameras))
    results_in, results_out = map(FileIO, os.pipe2(os.O_NONBLOCK), "rw")
    with suppress(PermissionError):
        fcntl.fcntl(results_out, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
    offers_in, offers_out = socket.socketpair(type=socket.SOCK_SEQPACKET)
    receipts_in, receipts_out = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ends: list[socket.socket | FileIO] = [
        *(listener, results_in, results_out),
        *(offers_in, offers_out, receipts_in, receipts_out),
    ]

    def child(title: str, main: partial[None], cap: float) -> Child:
        def isolated() -> None:
            for end in ends:
                if end not in main.args:
                    end.close()
            main()

        return Child(title, isolated, Backoff(first=cap / 32, cap=cap, steady=cap))

    detect = partial(detector.run, offers_out, results_out)
    children = [
        child("web", partial(web.run, listener, alerts, results_in, receipts_out), cap=4),
        child("reader", partial(reader.run, cameras, interval, offers_in, receipts_in), cap=4),
        *(child(f"detector-{number + 1}", detect, cap=0.5) for number in range(detectors)),
    ]
    gc.freeze()  # or each child's collector would write to, and so copy, all imported code
    with ExitStack() as stack:
        for end in ends:
            stack.callback(end.close)
        guard(children)
