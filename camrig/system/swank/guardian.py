"""The guardian: starts and stops Swank's processes, and restarts those that die, hang or swell."""

import asyncio
import logging
import math
import mmap
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

import psutil
from setproctitle import setproctitle

from camrig.system.service import libc
from camrig.system.service.backoff import Backoff

log = logging.getLogger(__name__)

_STOP = {signal.SIGTERM, signal.SIGINT}
_SIGNALS = {*_STOP, signal.SIGCHLD}
_ROUND = 0.5  # seconds between inspections
_MISSED_ROUNDS = 8  # counted rather than timed, so that a suspended machine accuses nobody


class Pulse:
    """A byte of shared memory, which shows that a child's event loop still turns."""

    def __init__(self) -> None:
        self._byte = mmap.mmap(-1, 1)
        self._missed = self._used = 0.0

    def beat(self) -> None:
        """Called once, by the child, in its loop."""
        self._byte[0] = 1
        asyncio.get_running_loop().call_later(_ROUND / 2, self.beat)

    def stopped(self, process: psutil.Process) -> bool:
        """Called once a round. Waiting for a processor is not hanging, and a restart is no cure."""
        used = sum(process.cpu_times()[:2])
        had = (used - self._used) / _ROUND if process.status() == psutil.STATUS_RUNNING else 1
        self._missed = 0 if self._byte[0] else self._missed + had
        self._byte[0], self._used = 0, used
        return self._missed >= _MISSED_ROUNDS

    def reset(self) -> None:
        self._missed = self._used = 0.0


@dataclass
class Child:
    title: str
    main: Callable[[], None]
    backoff: Backoff
    pulse: Pulse | None = None
    max_memory: float = math.inf  # resident bytes
    grace: float = 0  # seconds that it gets, at a stop, to save what it holds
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
    inspection = 0.0
    try:
        while True:
            if inspection <= time.monotonic():
                inspection = time.monotonic() + _ROUND
                for child in children:
                    _inspect(child)
            for child in children:
                if child.due <= time.monotonic():
                    _start(child)
            wait = min(inspection, *(child.due for child in children)) - time.monotonic()
            if _told_to_stop(bell, max(wait, 0)):
                return
            dead = {child.pid: child for child in children if child.pid and _has_died(child.pid)}
            # A signal to the whole group may have ended them since. The rest must still wake us.
            if _told_to_stop(bell, 0, socket.MSG_PEEK):
                return
            for pid, child in dead.items():
                _reap(child, pid)
    finally:
        for child in sorted(children, key=lambda one: one.grace, reverse=True):
            _stop(child)
        for number in _STOP:
            signal.signal(number, signal.SIG_IGN)
        signal.set_wakeup_fd(-1)
        bell.close()
        clapper.close()


def _told_to_stop(bell: socket.socket, wait: float, flags: int = 0) -> bool:
    return bool(select.select([bell], [], [], wait)[0] and _STOP & set(bell.recv(4096, flags)))


def _has_died(pid: int) -> bool:
    return bool(os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))


def restart(child: Child, cause: str) -> None:
    """Plan the next start of a child that has died."""
    wait = child.backoff.after(time.monotonic() - child.started)
    child.due = time.monotonic() + wait
    log.warning("restarting %s in %.2f s: %s", child.title, wait, cause)


def _stop(child: Child) -> None:
    if child.pid is None:
        return
    process = psutil.Process(child.pid)
    if child.grace:
        process.terminate()
        process.resume()
        with suppress(psutil.TimeoutExpired):
            process.wait(child.grace)
            return
    process.kill()
    process.wait()


def _inspect(child: Child) -> None:
    if child.pid is None:
        return
    with suppress(psutil.Error):
        process = psutil.Process(child.pid)
        if child.pulse and child.pulse.stopped(process):
            fault = f"has hung for {_MISSED_ROUNDS * _ROUND:.0f} s"
        elif (memory := process.memory_info().rss) > child.max_memory:
            fault = f"has grown to {memory / 1e6:.0f} MB"
        else:
            return
        log.warning("killing %s, which %s", child.title, fault)
        os.kill(child.pid, signal.SIGKILL)


def _reap(child: Child, pid: int) -> None:
    child.pid = None
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    cause = f"exited with status {code}"
    if code < 0:
        cause = f"died of signal {-code} ({signal.strsignal(-code)})"
    restart(child, f"process {pid} {cause}")


def _start(child: Child) -> None:
    guardian = os.getpid()
    child.started, child.due = time.monotonic(), math.inf
    if child.pulse:
        child.pulse.reset()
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
        libc.die_with_parent()
        if os.getppid() == guardian:  # else it died before the line above took effect
            child.main()
    except Exception:
        log.exception("%s failed", child.title)
    finally:
        os._exit(1)
