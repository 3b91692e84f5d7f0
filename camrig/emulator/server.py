"""The init's control socket, and its line to the caller that owns the rig."""

import asyncio
import os
import signal
import socket
from contextlib import suppress

import msgspec

from camrig.emulator import protocol as p
from camrig.emulator.workers import Peer
from camrig.emulator.world import World
from camrig.errors import CamrigError, RigError
from camrig.netns import libc


class Server:
    def __init__(self, world: World, path: str, tasks: asyncio.TaskGroup) -> None:
        self._world = world
        self._path = path
        self._tasks = tasks
        self._down: asyncio.Task[None] | None = None
        self._mourners: list[Peer] = []

    async def run(self, owner: Peer, listener: socket.socket) -> None:
        """Never returns: the process exits when the rig goes down."""
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._go_down)
        self._tasks.create_task(self._follow(owner))
        listener.setblocking(False)
        while True:
            connection, _ = await loop.sock_accept(listener)
            self._tasks.create_task(self._serve(Peer(connection)))

    async def _follow(self, owner: Peer) -> None:
        """The owner only ever detaches or hangs up, so its death is seen at once."""
        with suppress(EOFError, ConnectionError):
            await owner.receive(p.Detach)
            await owner.send(p.Reply())
            return
        self._exit()

    async def _serve(self, peer: Peer) -> None:
        with suppress(EOFError, ConnectionError):
            try:
                request = await peer.receive(p.AnyRequest)
                if isinstance(request, p.Down):
                    self._mourners.append(peer)  # it is answered last, and stays open
                    self._go_down()
                    return
                value, passed = await self._world.answer(request)
            except ConnectionError:
                raise
            except (CamrigError, OSError, msgspec.DecodeError) as error:
                status = error.status if isinstance(error, CamrigError) else RigError.status
                await peer.send(p.Reply(error=str(error), status=status))
            else:
                try:
                    numbers = [fd if isinstance(fd, int) else fd.fileno() for fd in passed]
                    await peer.send(p.Reply.of(value), numbers)
                finally:
                    for sock in passed:
                        if isinstance(sock, socket.socket):
                            sock.close()
        peer.socket.close()

    def _go_down(self) -> None:
        async def finish() -> None:
            await self._world.shut_down()
            for peer in self._mourners:
                with suppress(OSError):
                    await peer.send(p.Reply(), [libc.pidfd_open(1)])
            self._exit()

        self._down = self._down or self._tasks.create_task(finish())

    def _exit(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        os._exit(0)  # PID 1 takes every other process of the rig with it
