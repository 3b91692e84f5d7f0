"""Waiting for the kernel inside the init's event loop."""

import asyncio
import os
import socket
from collections.abc import Callable

from camrig.netns import libc, namespace

POLL = 0.02


async def until(condition: Callable[[], object], timeout: float) -> bool:
    """Whether the condition came true in time."""
    loop = asyncio.get_running_loop()
    deadline, pause = loop.time() + timeout, 0.001
    while not condition():
        if loop.time() > deadline:
            return False
        await asyncio.sleep(pause)
        pause = min(2 * pause, POLL)
    return True


async def exit_of(child: int) -> None:
    """Returns when the child has ended, and leaves it to be reaped."""
    loop, ended, descriptor = asyncio.get_running_loop(), asyncio.Event(), libc.pidfd_open(child)
    loop.add_reader(descriptor, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)


async def accepts(space: int, address: str, port: int) -> bool:
    """Whether a TCP connection from that namespace is accepted."""
    with namespace.inside(space):
        sock = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    with sock:
        try:
            async with asyncio.timeout(1):
                await asyncio.get_running_loop().sock_connect(sock, (address, port))
        except OSError:
            return False
    return True
