"""Runs a command in a node as this process's child, so that it has our terminal and streams.

`python -m camrig.emulator.enter SOCKET NODE COMMAND...` does the same for a caller with threads.
"""

import os
import resource
import signal
import subprocess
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
        # Our directory must not cover the node's view of the run, where its disk is mounted.
        own = libc.clone_tree(str(run)) if run.is_relative_to(here) else None
        libc.attach_tree(tree, str(here))
        if own is not None:
            libc.attach_tree(own, str(run))
    os.chdir(here)


def _leads_terminal() -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.tcgetpgrp(1) == os.getpid()
    return False


def _post_sentry(lifeline: int) -> None:
    """Leaves a process in this group that kills the group if the pipe closes without a line."""
    watch = "trap '' HUP INT QUIT TERM USR1 USR2; exec 3<&0; (read _ <&3 || kill -KILL 0) &"
    quiet = subprocess.DEVNULL
    subprocess.run(["/bin/sh", "-c", watch], stdin=lifeline, stdout=quiet, stderr=quiet, cwd="/")


def _wait(child: int, own_group: bool, terminal: bool) -> int:
    """The child's exit code. Meanwhile it gets our signals, and Ctrl-Z stops us with it."""
    while True:
        changed, status = os.waitpid(child, os.WNOHANG | (os.WUNTRACED if terminal else 0))
        if not changed:
            info = signal.sigwaitinfo(_WATCHED)
            # The terminal signals a whole process group, and so may have told the child already.
            if info.si_signo != signal.SIGCHLD and (own_group or info.si_code != _SI_KERNEL):
                (os.killpg if own_group else os.kill)(child, info.si_signo)
        elif os.WIFSTOPPED(status):
            os.kill(os.getpid(), signal.SIGTSTP)
            if _leads_terminal():
                os.tcsetpgrp(0, child)
            os.killpg(child, signal.SIGCONT)
        else:
            return os.waitstatus_to_exitcode(status)


def execute(client: Client, node: str, command: list[str], own_group: bool = False) -> NoReturn:
    """Ends this process as the command ends. If we are killed, so is the command's own group."""
    entered, (keeper,) = client.call_for_descriptors(Enter(node), Entered)
    env = environment(entered.env)
    _move_into(keeper, Path.cwd(), client.path.parent, Path(entered.directory).resolve())
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED | {signal.SIGTTOU})
    # Our process group has no number in the node, so a shell could not hand the terminal back.
    terminal = _leads_terminal()
    own_group = own_group or terminal or not any(map(os.isatty, range(3)))
    lifeline, all_is_well = os.pipe()
    if not (child := os.fork()):
        libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
        confine()
        if own_group:
            os.setpgid(0, 0)
            _post_sentry(lifeline)
        if terminal:
            os.tcsetpgrp(0, os.getpid())
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            os.execvpe(command[0], command, env)
        except OSError as error:
            print(f"camrig: {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
            os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    if own_group:
        with suppress(PermissionError):  # it has made the group itself, and started the command
            os.setpgid(child, child)
    status = _wait(child, own_group, terminal)
    if status >= 0:  # what it left in the background was meant to stay
        os.write(all_is_well, b"\n")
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
        execute(Client(Path(sys.argv[1])), sys.argv[2], sys.argv[3:], own_group=True)
    except CamrigError as problem:
        print(f"camrig: {problem}", file=sys.stderr)
        sys.exit(problem.status)
