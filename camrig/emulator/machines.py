"""A node that can run programs: namespaces of its own, kept by a process that is their PID 1."""

import os
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from camrig.emulator import view, waiting
from camrig.emulator.confine import NODE_NAMESPACES, confine
from camrig.emulator.namespaces import QUIET
from camrig.emulator.plan import Device, Host, Node
from camrig.emulator.protocol import Boot
from camrig.errors import RigError, UsageError, suggest
from camrig.netns import libc, namespace, tcp

T = TypeVar("T")


class Machine:
    def __init__(self, node: Node, space: int, boot: Boot, names: str) -> None:
        self.node = node
        self.space = space
        self.directory = Path(boot.directory, "hosts", node.name)
        mounts = node.mounts if isinstance(node, Host) else {}
        self._mounts = {target: self.directory / source for target, source in mounts.items()}
        if isinstance(node, Host):
            for directory in (self.directory, *self._mounts.values()):
                directory.mkdir(parents=True, exist_ok=True)
        self._boot, self._names = boot, names
        self._keeper: int | None = None
        self.switch_on()

    @property
    def keeper(self) -> int:
        """A pidfd whose namespaces are the node's."""
        if self._keeper is None:
            raise UsageError(f"{self.node.name} has no power: heal its power-cut first")
        return self._keeper

    async def switch_off(self) -> None:
        """Every process dies, and every connection is forgotten."""
        keeper, self._keeper = self.keeper, None
        os.kill(self._pid, signal.SIGKILL)  # our child: its number is ours until it is reaped
        # It ends last, once the others are reaped, which a stopped `camrig exec` would put off.
        await waiting.until(lambda: os.waitpid(self._pid, os.WNOHANG)[0], 2)
        os.close(keeper)
        tcp.abort(self.space, tcp.OPEN)

    def switch_on(self) -> None:
        """With fresh process ids, /tmp and /run."""
        problem_in, problem_out = os.pipe()
        own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
        libc.unshare(libc.CLONE_NEWPID)
        if not (pid := os.fork()):
            try:
                self._keep(self._boot, self._names)
            except BaseException as error:
                os.write(problem_out, str(error).encode())
            finally:
                os._exit(1)
        libc.setns(own_pids, libc.CLONE_NEWPID)
        os.close(own_pids)
        os.close(problem_out)
        self._pid, self._keeper = pid, libc.pidfd_open(pid)
        with open(problem_in, "rb") as problems:
            if problem := problems.read().decode():
                raise RigError(f"cannot set up {self.node.name}: {problem}")

    def _keep(self, boot: Boot, names: str) -> None:
        namespace.enter(self.space)
        ping = {"ipv4/ping_group_range": f"{os.getgid()} {os.getgid()}"}
        namespace.configure(QUIET | ping | {"ipv4/ip_unprivileged_port_start": 0})
        libc.unshare(libc.CLONE_NEWNS | libc.CLONE_NEWUTS | libc.CLONE_NEWIPC)
        socket.sethostname(self.node.name)
        files = {
            "/etc/hosts": names,
            "/etc/hostname": f"{self.node.name}\n",
            "/etc/resolv.conf": "nameserver 127.0.0.1\n",  # so that an unknown name fails at once
        }
        view.build([*map(Path, boot.visible)], Path(boot.control).parent, files, self._mounts)
        os.chdir("/")
        confine()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps orphans for it
        os.execvp("sleep", ["sleep", "2147483647"])

    def within(self, work: Callable[[], T]) -> T:
        """Calls `work` in a thread that has entered the node and given up the rig's powers."""

        def entered() -> T:
            libc.unshare(libc.CLONE_FS)  # threads that share a root cannot change it
            libc.setns(self.keeper, NODE_NAMESPACES)
            confine()
            return work()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(entered).result()


class Machines:
    """Hosts are set up at once; a camera when somebody first runs a command in it."""

    def __init__(self, boot: Boot, spaces: dict[str, int]) -> None:
        self._boot = boot
        self._spaces = spaces
        self._nodes = {node.name: node for node in boot.plan.nodes}
        self._names = "127.0.0.1 localhost\n::1 localhost\n" + "".join(
            f"{node.address} {node.name}\n" for node in boot.plan.nodes
        )
        self._made: dict[str, Machine] = {}
        for host in boot.plan.hosts:
            self.get(host.name)

    def space(self, name: str) -> int:
        if name not in self._nodes:
            raise UsageError(f'no node "{name}"; {suggest(name, self._nodes)}')
        if isinstance(self._nodes[name], Device):
            raise UsageError(f"{name} is a real device, which camrig cannot enter: use a host")
        return self._spaces[name]

    def get(self, name: str) -> Machine:
        if name not in self._made:
            space = self.space(name)
            self._made[name] = Machine(self._nodes[name], space, self._boot, self._names)
        return self._made[name]
