"""Runs a command in a node as this process's child, so that it has our terminal and streams.

`python -m camrig.emulator.enter SOCKET NODE COMMAND...` does the same for a caller with threads.
"""

import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from camrig.emulator import view
from camrig.emulator.client import Client
from camrig.emulator.confine import NODE_NAMESPACES, confine, environment
from camrig.emulator.protocol import Enter
from camrig.errors import CamrigError
from camrig.netns import libc

_PASSED_ON = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}
_SI_KERNEL = 0x80


def _move_into(keeper: int, here: Path, hidden: Path) -> None:
    libc.setns(keeper, libc.CLONE_NEWUSER)
    tree = None
    if view.is_private(here) and here not in view.PRIVATE:
        libc.unshare(libc.CLONE_NEWNS)
        libc.mount("tmpfs", str(hidden), "tmpfs")
        tree = libc.clone_tree(".")
    libc.setns(keeper, NODE_NAMESPACES)
    if tree is not None:  # the node's own /tmp or /run would hide our directory
        libc.unshare(libc.CLONE_NEWNS)
        here.mkdir(parents=True, exist_ok=True)
        libc.attach_tree(tree, str(here))
    os.chdir(here)


def execute(client: Client, node: str, command: list[str]) -> NoReturn:
    """Ends this process as the command ends."""
    variables, (keeper,) = client.call_for_descriptors(Enter(node), dict[str, str])
    env = environment(variables)
    _move_into(keeper, Path.cwd(), client.path.parent)
    watched = _PASSED_ON | {signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    if not (child := os.fork()):
        libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
        confine()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            os.execvpe(command[0], command, env)
        except OSError as error:
            print(f"camrig: {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
            os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        info = signal.sigwaitinfo(watched)
        # The terminal signals the whole process group, and so has told the child already.
        if info.si_signo != signal.SIGCHLD and info.si_code != _SI_KERNEL:
            os.kill(child, info.si_signo)
    status = os.waitstatus_to_exitcode(ended[1])
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    try:
        execute(Client(Path(sys.argv[1])), sys.argv[2], sys.argv[3:])
    except CamrigError as problem:
        print(f"camrig: {problem}", file=sys.stderr)
        sys.exit(problem.status)
