"""A farm in a user namespace of its own, and sockets that reach it.

Every camera is on the loopback interface of its own network namespace, and so are its clients.
Run as a module, this is the farm's process.
"""

import fcntl
import os
import queue
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from camrig.emulator import plan
from camrig.emulator.channel import Channel, Done
from camrig.emulator.events import AnyEvent
from camrig.emulator.farm.messages import SetEffects
from camrig.emulator.farm.serve import serve
from camrig.netns import libc, namespace

HOST = "127.0.0.1"  # a host in the first camera's namespace
STRANGER = "127.0.0.2"  # an address that the farm knows no host for
FIRST_NUMBER = 5


class Farm:
    def __init__(self, clips):
        ours, theirs = socket.socketpair()
        self._sockets, dispenser = socket.socketpair()
        descriptors = [theirs.fileno(), dispenser.fileno()]
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, *map(str, [*descriptors, *clips])],
            pass_fds=descriptors,
            cwd=Path(__file__).parents[3],
        )
        theirs.close()
        dispenser.close()
        self._channel = Channel(ours)
        self._events, self._answers, self._opened = [], queue.Queue(), []
        threading.Thread(target=self._listen, daemon=True).start()
        self._answers.get(timeout=20)

    def _listen(self):
        with suppress(EOFError, OSError):
            while True:
                message = self._channel.receive(AnyEvent | Done)
                (self._answers.put if isinstance(message, Done) else self._events.append)(message)

    def events(self, kind, since=0.0):
        return [
            e for e in self._events if isinstance(e, kind) and getattr(e, "since", e.at) > since
        ]

    def set(self, *effects, camera=0):
        name = f"cam-{camera}"
        self._channel.send(SetEffects({name: [effect(name) for effect in effects]}))
        self._answers.get(timeout=10)
        return time.monotonic()

    def connect(self, camera=0, source=HOST, buffer=None, family=socket.AF_INET):
        self._sockets.send(struct.pack("HH", camera, family))
        sock = socket.socket(fileno=socket.recv_fds(self._sockets, 1, 1)[1][0])
        self._opened.append(sock)
        sock.settimeout(15)
        if buffer:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        prefix = "::ffff:" if family == socket.AF_INET6 else ""
        sock.bind((prefix + source, 0))
        sock.connect((prefix + HOST, 80))
        return sock

    def get(self, path, **options):
        sock = self.connect(**options)
        sock.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return sock

    def beside_first_camera(self):
        """The start of a command line that runs a program there."""
        return ["nsenter", f"--target={self.process.pid}", "-U", "-n", "--preserve-credentials"]

    def close(self):
        self._channel.socket.shutdown(socket.SHUT_RDWR)
        try:
            assert self.process.wait(10) == 0
        finally:
            self.process.kill()
            for sock in [*self._opened, self._sockets, self._channel.socket]:
                sock.close()


def read_head(sock):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        byte = sock.recv(1)
        assert byte, f"closed after {head!r}"
        head += byte
    return head


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(65536), b""))


def _new_network():
    netns = namespace.enter_new({})
    with socket.socket() as sock:
        set_flags, up = 0x8914, 1
        fcntl.ioctl(sock, set_flags, struct.pack("16sH22x", b"lo", up))
    return netns


def _dispense(requests, networks):
    while request := requests.recv(4):
        camera, family = struct.unpack("HH", request)
        with namespace.inside(networks[camera]), socket.socket(family) as sock:
            socket.send_fds(requests, [b"s"], [sock.fileno()])


def _main(channel, dispenser, *clips):
    uid = os.getuid()
    libc.unshare(libc.CLONE_NEWUSER)
    Path("/proc/self/uid_map").write_text(f"0 {uid} 1")
    networks = [_new_network() for _ in clips]
    namespace.enter(networks[0])
    requests = socket.socket(fileno=int(dispenser))
    threading.Thread(target=_dispense, args=(requests, networks), daemon=True).start()
    common = {"zone": "lab", "address": HOST, "mac": ""}
    cameras = [
        (plan.Camera(name=f"cam-{n}", number=FIRST_NUMBER + n, clips=[clip], **common), networks[n])
        for n, clip in enumerate(clips)
    ]
    serve(cameras, {HOST: networks[0]}, Channel(socket.socket(fileno=int(channel))))
    assert not {"av", "numpy", "pydantic"} & set(sys.modules)


if __name__ == "__main__":
    _main(*sys.argv[1:])
