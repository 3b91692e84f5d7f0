"""Handles on a live rig's hosts and cameras."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from camrig.bench.audit.arrivals import Arrivals
from camrig.bench.watching import Watching
from camrig.emulator import inventory, plan
from camrig.emulator.forward import Forwarder
from camrig.emulator.shell import script

if TYPE_CHECKING:
    from camrig.bench.rig import Rig

Command = str | Sequence[str | Path]


class Node:
    def __init__(self, rig: "Rig", node: plan.Node) -> None:
        self._rig = rig
        self.name = node.name
        self.zone = node.zone
        self.address = node.address
        self.mac = node.mac

    def start(self, command: Command, **options: Any) -> "subprocess.Popen[Any]":
        """Like `subprocess.Popen`, inside the node. Text is a shell command."""
        process = subprocess.Popen(self._entering(command), **self._defaults() | options)
        self._rig.cleanup.callback(process.wait)
        self._rig.cleanup.callback(process.kill)
        return process

    def run(self, command: Command, **options: Any) -> "subprocess.CompletedProcess[Any]":
        """Like `subprocess.run`, inside the node. By default it captures the output as text."""
        captured = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        defaults = self._defaults() | ({"text": True} if "capture_output" in options else captured)
        return subprocess.run(self._entering(command), **defaults | options)

    def connect(self, node: str, port: int, timeout: float | None = 10) -> socket.socket:
        """A TCP connection from this node."""
        address = (
            "127.0.0.1" if node in ("localhost", "127.0.0.1") else self._rig.node(node).address
        )
        sock = self.socket()
        try:
            sock.settimeout(timeout)
            sock.connect((address, port))
        except OSError:
            sock.close()
            raise
        return sock

    def forward(self, node: str, port: int) -> tuple[str, int]:
        """An address on this machine's loopback whose traffic leaves from this node."""
        self._rig.node(node)
        server = Forwarder(lambda: self.connect(node, port))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self._rig.cleanup.enter_context(server)
        self._rig.cleanup.callback(server.shutdown)
        return "127.0.0.1", server.server_address[1]

    def socket(self, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
        """An unconnected IPv4 socket inside the node."""
        return self._rig.client.open_socket(self.name, kind, protocol)

    def _defaults(self) -> dict[str, Any]:
        return {}

    def _entering(self, command: Command) -> list[str]:
        words = (
            ["/bin/sh", "-c", script(command)] if isinstance(command, str) else map(str, command)
        )
        enter = [sys.executable, "-P", "-m", "camrig.emulator.enter"]
        return [*enter, str(self._rig.client.path), self.name, *words]


class Host(Node):
    @property
    def directory(self) -> Path:
        """Where its processes start."""
        return self._rig.directory / "hosts" / self.name

    def _defaults(self) -> dict[str, Any]:
        return {"cwd": self.directory}


class Camera(Node):
    def __init__(self, rig: "Rig", camera: plan.Camera) -> None:
        super().__init__(rig, camera)
        urls = inventory.row(camera)
        self.http_url, self.rtsp_url = urls["http_url"], urls["rtsp_url"]

    def wait_watched(self, timeout: float = 15, by: str | None = None) -> float:
        """Seconds until a client took frames, from now on. Raises TimeoutError if none does."""
        began = time.monotonic()
        hosts = self._rig.targets.hosts([by]) if by else None
        while (met := Watching(self._rig.record(), hosts).first(self.name, began)) is None:
            if time.monotonic() > began + timeout:
                raise TimeoutError(f"nobody took {self.name}'s frames within {timeout:g} s")
            time.sleep(0.1)
        return met - began

    def wait_recorded(self, files: str | Path | None = None, timeout: float = 30) -> float:
        """Seconds until a file held a frame captured from now on. Raises TimeoutError if none does.

        `files` is a glob, which starts in each host's directory unless it is absolute.
        """
        began = time.monotonic()
        watch = Arrivals(self._rig.record(), self.name, str(files) if files else None, began)
        while not watch.arrived():
            if time.monotonic() > began + timeout:
                raise TimeoutError(
                    f"no new frame of {self.name} was recorded within {timeout:g} s: {watch.seen()}"
                )
            time.sleep(0.1)
        return time.monotonic() - began
