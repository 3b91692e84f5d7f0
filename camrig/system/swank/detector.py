"""A detector process: decodes what cameras send, so it is the part that is expected to crash."""

import math
import os
import select
import signal
import socket
from contextlib import suppress
from io import FileIO

import msgspec

from camrig.system.service.frames import Deframer
from camrig.system.swank import records
from camrig.system.swank.judge import Routine, judge
from camrig.system.swank.memories import Memories
from camrig.system.swank.messages import MAX_MESSAGE, Chunk, frame
from camrig.system.swank.routines import load

PIPE_PATIENCE_MS = 1000  # well short of the time after which the reader takes us for hung
_NICENESS = 5  # under overload, reading cameras and answering spotters come first
_chunk = msgspec.msgpack.Decoder(Chunk).decode


def run(name: str, memories: Memories, offers: socket.socket, results: FileIO) -> None:
    """Work for one reader after another, sending each one end of a new line on `offers`."""
    routine = load(name)
    os.nice(_NICENESS)
    while True:
        line, far_end = socket.socketpair()
        with far_end:
            socket.send_fds(offers, [b"%d" % os.getpid()], [far_end.fileno()])
        with line:
            _work(line, results, routine, memories)


def _work(line: socket.socket, results: FileIO, routine: Routine, memories: Memories) -> None:
    """Returns when the reader is gone."""
    deframer = Deframer(MAX_MESSAGE)
    while data := _receive(line):
        for body in deframer.feed(data):
            chunk = _chunk(body)
            # The reader ends a hung detector sooner, unless it has died itself meanwhile.
            signal.alarm(3 * math.ceil(chunk.patience))
            past = chunk.past or memories.recall(chunk.camera)
            verdict, present, sighting = judge(chunk, past, routine)
            signal.alarm(0)
            if sighting:
                _report(results, msgspec.msgpack.encode(sighting))
            # Only now: if we die sooner, the chunk must not be compared with itself.
            if not chunk.past:
                memories.keep(chunk.camera, present)
            with suppress(ConnectionError):
                line.sendall(frame(verdict))


def _receive(line: socket.socket) -> bytes:
    try:
        return line.recv(120 << 10)  # malloc would map fresh pages for more
    except ConnectionError:
        return b""


def _report(results: FileIO, record: bytes) -> None:
    """Gives up on a pipe that stays full. The reader then gets no receipt, and asks again."""
    room = select.poll()
    room.register(results, select.POLLOUT)
    for block in records.blocks(record):
        while not results.write(block):
            if not room.poll(PIPE_PATIENCE_MS):
                return
