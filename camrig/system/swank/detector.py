"""A detector process: decodes what cameras send, so it is the part that is expected to crash."""

import os
import resource
import select
import socket
from contextlib import suppress
from io import FileIO

import msgspec

from camrig.system.swank import records
from camrig.system.swank.judge import judge
from camrig.system.swank.messages import LENGTH, Chunk, frame
from camrig.system.swank.pictures import Decoder

PIPE_PATIENCE_MS = 1000  # well short of the time after which the reader takes us for hung


def run(offers: socket.socket, results: FileIO) -> None:
    """Work for one reader after another, sending each one end of a new line on `offers`."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would delay the replacement
    decoder = Decoder()
    while True:
        line, far_end = socket.socketpair()
        with far_end:
            socket.send_fds(offers, [b"%d" % os.getpid()], [far_end.fileno()])
        with line, suppress(ConnectionError):
            _work(line, results, decoder)


def _work(line: socket.socket, results: FileIO, decoder: Decoder) -> None:
    while True:
        (size,) = LENGTH.unpack(_receive(line, LENGTH.size))
        verdict, sighting = judge(msgspec.msgpack.decode(_receive(line, size), type=Chunk), decoder)
        if sighting:
            _report(results, msgspec.msgpack.encode(sighting))
        line.sendall(frame(verdict))


def _receive(line: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := line.recv(size - len(data), socket.MSG_WAITALL)):
            raise ConnectionError("the reader is gone")
        data += more
    return data


def _report(results: FileIO, record: bytes) -> None:
    """Gives up on a pipe that stays full. The reader then gets no receipt, and asks again."""
    room = select.poll()
    room.register(results, select.POLLOUT)
    for block in records.blocks(record):
        while not results.write(block):
            if not room.poll(PIPE_PATIENCE_MS):
                return
