"""What a server does before its first client and after its last."""

import asyncio
import logging
import resource
import signal
import socket
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import uvloop

from camrig.errors import UsageError
from camrig.system.service.address import Address


def bind(address: Address) -> socket.socket:
    """Bound but not listening, so that the port opens only once the server can answer."""
    listener = socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise UsageError(
            f"cannot listen on {address}: {error.strerror}; choose another address with --listen"
        ) from error
    return listener


def bound_address(listener: socket.socket) -> Address:
    """With the port that the kernel chose, if 0 was asked for."""
    return Address(*listener.getsockname()[:2])


def raise_descriptor_limit() -> int:
    """Allow as many open files as the hard limit does, and return that number."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return hard


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)


def run(main: Coroutine[Any, Any, object]) -> None:
    """Run `main` on uvloop. SIGTERM or SIGINT cancels it, so it cleans up in `finally`."""

    async def until_signalled() -> None:
        task = asyncio.ensure_future(main)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    uvloop.run(until_signalled())
