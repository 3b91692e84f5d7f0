"""Finding a live rig, and asking things of its init. Kept light: every command imports it."""

import fcntl
import os
import select
import socket
import stat
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from camrig.emulator.channel import Channel
from camrig.emulator.protocol import Down, OpenSocket, Reply
from camrig.errors import NeverReady, RigError, UsageError, suggest

_GONE = "the rig's init has gone"
_ERRORS = {error.status: error for error in (NeverReady, UsageError, RigError)}


def runtime_directory() -> Path:
    """Where this user's control sockets are. Nobody else may enter it."""
    base = os.environ.get("XDG_RUNTIME_DIR")
    usable = base and os.access(base, os.W_OK)  # `su` passes on another user's
    path = Path(f"{base}/camrig" if usable else f"/tmp/camrig-{os.geteuid()}")
    path.mkdir(mode=0o700, exist_ok=True)
    found = path.lstat()
    if found.st_uid != os.geteuid() or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode):
        raise RigError(f"{path} must be a directory of yours alone: remove it, or chmod 700 it")
    return path


def _bind(listener: socket.socket, path: Path) -> None:
    """Under the lock. An address holds 107 bytes, which the directory or the name may exceed."""
    short = path.with_name("new")
    short.unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_PATH)
    try:
        listener.bind(f"/proc/self/fd/{directory}/{short.name}")
    finally:
        os.close(directory)
    short.rename(path)


def _is_up(path: Path) -> bool:
    try:
        return Client(path).alive()
    except RigError:
        return False


def live_rigs() -> list[str]:
    return sorted(path.stem for path in runtime_directory().glob("*.sock") if _is_up(path))


@contextmanager
def _swept() -> Iterator[Path]:
    """The runtime directory, locked, and rid of the sockets of rigs that were killed."""
    directory = runtime_directory()
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for path in directory.glob("*.sock"):
            if not _is_up(path):
                path.unlink(missing_ok=True)
        yield directory


def sweep() -> None:
    with _swept():
        pass


def claim(name: str, exact: bool) -> tuple[Path, socket.socket]:
    """A listening control socket for a new rig: NAME, or unless `exact` the next free NAME-N."""
    with _swept() as directory:
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        path = next(p for n in names if not (p := directory / f"{n}.sock").exists())
        if exact and path.stem != name:
            raise UsageError(
                f'a rig named "{name}" is already up: end it with `camrig down --rig {name}`, '
                "or give this one another --name"
            )
        listener = socket.socket(socket.AF_UNIX)
        _bind(listener, path)
        path.chmod(0o600)
        listener.listen(128)
        return path, listener


def answer(channel: Channel, kind: Any = Any) -> Any:
    """The value of the next reply. Raises the error that it carries instead, if any."""
    try:
        reply: Reply = channel.receive(Reply)
    except (EOFError, ConnectionError):
        raise RigError(_GONE) from None
    if reply.error is not None:
        raise _ERRORS[reply.status](reply.error)
    return msgspec.msgpack.decode(reply.value, type=kind)


class Client:
    """Each call has its own connection, so threads may share a client."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The socket itself is held, since its name passes to the next rig once this one has gone.
        try:
            self._held = os.open(path, os.O_PATH)
        except FileNotFoundError:
            raise RigError(_GONE) from None
        weakref.finalize(self, os.close, self._held)

    @classmethod
    def find(cls, name: str | None = None) -> "Client":
        """The rig of that name, or the only one that is up."""
        rigs = live_rigs()
        if not rigs:
            raise UsageError("no rig is up: start one with `camrig up SCENARIO`")
        if name is None and len(rigs) > 1:
            raise UsageError(f"several rigs are up: add --rig with one of {', '.join(rigs)}")
        if name is not None and name not in rigs:
            raise UsageError(f'no rig named "{name}" is up; {suggest(name, rigs)}')
        return cls(runtime_directory() / f"{name or rigs[0]}.sock")

    def call(self, request: object, kind: Any = Any) -> Any:
        return self.call_for_descriptors(request, kind)[0]

    def alive(self) -> bool:
        if sock := self._connect():
            sock.close()
        return sock is not None

    def check(self) -> None:
        if not self.alive():
            raise RigError(_GONE)

    def down(self) -> None:
        """Returns when every process of the rig has gone."""
        _, (init,) = self.call_for_descriptors(Down())
        waiter = select.poll()
        waiter.register(init)
        waiter.poll()
        os.close(init)

    def open_socket(
        self, node: str, kind: int = socket.SOCK_STREAM, protocol: int = 0
    ) -> socket.socket:
        """An IPv4 socket that lives in the node."""
        request = OpenSocket(node, socket.AF_INET, kind, protocol)
        return socket.socket(fileno=self.call_for_descriptors(request)[1][0])

    def call_for_descriptors(self, request: object, kind: Any = Any) -> tuple[Any, list[int]]:
        if (sock := self._connect()) is None:
            raise RigError(_GONE)
        with closing(sock):
            channel = Channel(sock)
            with suppress(ConnectionError):  # waiting for the answer tells of it
                channel.send(request)
            return answer(channel, kind), channel.descriptors

    def _connect(self) -> socket.socket | None:
        sock = socket.socket(socket.AF_UNIX)
        try:
            sock.connect(f"/proc/self/fd/{self._held}")
        except ConnectionRefusedError:
            sock.close()
            return None
        return sock
