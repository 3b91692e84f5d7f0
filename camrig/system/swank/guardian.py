"""The guardian: starts Swank's processes, restarts those that die, and stops them all."""

import ctypes
import logging
import math
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from setproctitle import setproctitle

from camrig.system.swank.backoff import Backoff

log = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1
_STOP = {signal.SIGTERM, signal.SIGINT}
_SIGNALS = {*_STOP, signal.SIGCHLD}


@dataclass
class Child:
    title: str
    main: Callable[[], None]
    backoff: Backoff
    pid: int | None = None
    started: float = 0
    due: float = 0  # when to start it; infinity while no start is planned


def guard(children: list[Child]) -> None:
    """Returns after SIGTERM or SIGINT, when every child is gone.

    Both signals are ignored from then on, so that a repeated one cannot spoil the exit status.
    """
    setproctitle("guardian")
    bell, clapper = socket.socketpair()
    clapper.setblocking(False)
    signal.set_wakeup_fd(clapper.fileno())
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    try:
        while True:
            for child in children:
                if child.due <= time.monotonic():
                    _start(child)
            wait = min(min(child.due for child in children) - time.monotonic(), 60)
            if select.select([bell], [], [], max(wait, 0))[0] and _STOP & set(bell.recv(4096)):
                return
            for child in children:
                _reap(child)
    finally:
        # No child holds anything that needs saving, and SIGKILL also ends one that is stopped.
        pids = [child.pid for child in children if child.pid]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        for pid in pids:
            os.waitpid(pid, 0)
        for number in _STOP:
            signal.signal(number, signal.SIG_IGN)
        signal.set_wakeup_fd(-1)
        bell.close()
        clapper.close()


def restart(child: Child, cause: str) -> None:
    """Plan the next start of a child that has died."""
    wait = child.backoff.after(time.monotonic() - child.started)
    child.due = time.monotonic() + wait
    log.warning("restarting %s in %.2f s: %s", child.title, wait, cause)


def _reap(child: Child) -> None:
    if child.pid is None:
        return
    pid, status = os.waitpid(child.pid, os.WNOHANG)
    if pid:
        child.pid = None
        code = os.waitstatus_to_exitcode(status)
        cause = f"died of signal {-code} ({signal.strsignal(-code)})"
        restart(child, f"process {pid} " + (cause if code < 0 else f"exited with status {code}"))


def _start(child: Child) -> None:
    guardian = os.getpid()
    child.started, child.due = time.monotonic(), math.inf
    # Until it has handlers of its own, a signal to the child would ring the guardian's bell.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        child.pid = os.fork()
        if child.pid == 0:
            _become(child, guardian)
    except OSError as error:
        restart(child, f"cannot fork: {error}")
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _become(child: Child, guardian: int) -> NoReturn:
    try:
        setproctitle(child.title)
        signal.set_wakeup_fd(-1)
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() == guardian:  # else it died before the line above took effect
            child.main()
    except Exception:
        log.exception("%s failed", child.title)
    finally:
        os._exit(1)
