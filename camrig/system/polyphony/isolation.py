"""A child process that runs handlers, so that a crash fails one task and nothing else."""

import itertools
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from camrig.system.polyphony.handlers import DECLINED, Outcome, Registry, Status, attempt

_TUNING = {
    # The worker already runs a child on each core.
    "OPENBLAS_NUM_THREADS": "1",
    "VIPS_CONCURRENCY": "1",
    # glibc would give each image's buffers back to the kernel, and fault them in for the next.
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
}


class Child:
    """Starts at its first task, and again after a crash. One thread uses it; any may kill it."""

    def __init__(self, plug_ins: Path | None) -> None:
        self._arguments = [str(plug_ins.absolute())] if plug_ins else []
        self._process: _Process | None = None

    def attempt(self, task: str) -> Outcome | Future[Outcome]:
        if self._process is None or not self._process.alive():
            try:
                self._process = _Process(self._arguments)
            except OSError as error:
                return Outcome(Status.POSTPONED, f"cannot start a process: {error}")
        return self._process.attempt(task)

    def kill(self) -> None:
        if self._process:
            self._process.kill()


class _Process:
    """One pipe takes tasks and brings outcomes. A second brings those that were left for later."""

    def __init__(self, arguments: list[str]) -> None:
        self._pipe, theirs = Pipe()
        self._late_pipe, their_late = Pipe(duplex=False)
        with theirs, their_late:
            ends = theirs.fileno(), their_late.fileno()
            program = f"from {__name__} import serve; serve()"
            self._popen = subprocess.Popen(
                [sys.executable, "-P", "-c", program, *map(str, ends), *arguments],
                stdin=subprocess.PIPE,
                pass_fds=ends,
                env={**_TUNING, **os.environ},
                process_group=0,
            )
        self._numbers = itertools.count()
        self._later: dict[int, Future[Outcome]] = {}
        self._attempting = threading.Lock()
        self._blamed = False
        threading.Thread(target=self._collect, daemon=True).start()

    def alive(self) -> bool:
        return self._popen.poll() is None

    def attempt(self, task: str) -> Outcome | Future[Outcome]:
        with self._attempting:
            later = self._later[number := next(self._numbers)] = Future()
            try:
                self._pipe.send((number, task))
                outcome: Outcome | None = self._pipe.recv()
            except (EOFError, OSError):
                self._blamed, outcome = True, self._death()
            if outcome is None:
                return later
            self._later.pop(number, None)
            return outcome

    def _collect(self) -> None:
        with self._late_pipe, suppress(EOFError, OSError):
            while True:
                number, outcome = self._late_pipe.recv()
                self._later.pop(number).set_result(outcome)
        outcome = self._death()
        with self._attempting:
            if self._blamed:
                outcome = Outcome(Status.POSTPONED, "another task ended its process")
            for later in self._later.values():
                later.set_result(outcome)

    def _death(self) -> Outcome:
        status = self._popen.wait()
        how = f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"status {status}"
        return Outcome(Status.FAILED, f"the handler's process ended with {how}")

    def kill(self) -> None:
        """Ends it, and whatever its handlers started."""
        if self._popen.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.wait()


def _end_with_worker(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def serve() -> None:
    # A service manager signals every process, but when to stop is for the worker to decide.
    signal.signal(signal.SIGTERM, lambda *_: None)
    threading.Thread(target=_end_with_worker, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    pipe, late_pipe = (Connection(int(end)) for end in sys.argv[1:3])
    for end in pipe, late_pipe:
        os.set_inheritable(end.fileno(), False)
    registry = Registry(Path(sys.argv[3]) if sys.argv[3:] else None)
    sending = threading.Lock()

    def send_late(number: int, outcome: Future[Outcome]) -> None:
        sys.stdout.flush()
        with sending:
            late_pipe.send((number, outcome.result()))

    with suppress(EOFError, ConnectionError):
        while True:
            number, task = pipe.recv()
            registry.refresh()
            handler = registry.find(task)
            outcome = attempt(handler, task) if handler else DECLINED
            sys.stdout.flush()
            if isinstance(outcome, Future):
                outcome.add_done_callback(partial(send_late, number))
            pipe.send(outcome if isinstance(outcome, Outcome) else None)
