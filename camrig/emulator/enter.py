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
from camrig.emulator.protocol import Enter, Entered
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
_WATCHED = _PASSED_ON | {signal.SIGCHLD}
_SI_KERNEL = 0x80


def _move_into(keeper: int, here: Path, hidden: Path, run: Path) -> None:
    libc.setns(keeper, libc.CLONE_NEWUSER)
    tree = None
    if view.is_private(here) and here not in view.PRIVATE and not here.is_relative_to(run):
        libc.unshare(libc.CLONE_NEWNS)
        libc.mount("tmpfs", str(hidden), "tmpfs")
        tree = libc.clone_tree(".")
    libc.setns(keeper, NODE_NAMESPACES)
    if tree is not None:  # the node's own /tmp or /run would hide our directory
        libc.unshare(libc.CLONE_NEWNS)
        here.mkdir(parents=True, exist_ok=True)
        libc.attach_tree(tree, str(here))
    os.chdir(here)


def _leads_terminal() -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.tcgetpgrp(1) == os.getpid()
    return False


def _wait(child: int, own_group: bool) -> int:
    """The child's exit code. Meanwhile it gets our signals, and Ctrl-Z stops us with it."""
    while True:
        changed, status = os.waitpid(child, os.WNOHANG | (os.WUNTRACED if own_group else 0))
        if not changed:
            info = signal.sigwaitinfo(_WATCHED)
            # The terminal signals a whole process group, and so may have told the child already.
            if info.si_signo != signal.SIGCHLD and (own_group or info.si_code != _SI_KERNEL):
                os.kill(child, info.si_signo)
        elif os.WIFSTOPPED(status):
            os.kill(os.getpid(), signal.SIGTSTP)
            if _leads_terminal():
                os.tcsetpgrp(0, child)
            os.killpg(child, signal.SIGCONT)
        else:
            return os.waitstatus_to_exitcode(status)


def execute(client: Client, node: str, command: list[str]) -> NoReturn:
    """Ends this process as the command ends."""
    entered, (keeper,) = client.call_for_descriptors(Enter(node), Entered)
    env = environment(entered.env)
    _move_into(keeper, Path.cwd(), client.path.parent, Path(entered.directory).resolve())
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED | {signal.SIGTTOU})
    # Our process group has no number in the node, so a shell could not hand the terminal back.
    own_group = _leads_terminal()
    if not (child := os.fork()):
        libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
        if own_group:
            os.setpgid(0, 0)
            os.tcsetpgrp(0, os.getpid())
        confine()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            os.execvpe(command[0], command, env)
        except OSError as error:
            print(f"camrig: {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
            os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    status = _wait(child, own_group)
    with suppress(OSError):  # there may be no terminal
        if os.tcgetpgrp(0) == child:
            os.tcsetpgrp(0, os.getpgrp())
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
