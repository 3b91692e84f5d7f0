"""A child process that runs handlers, so that a crash fails one task and nothing else."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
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
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self) -> subprocess.Popen[bytes]:
        self._pipe, theirs = Pipe()
        with theirs:
            program = f"from {__name__} import serve; serve()"
            return subprocess.Popen(
                [sys.executable, "-P", "-c", program, str(theirs.fileno()), *self._arguments],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={**_TUNING, **os.environ},
                process_group=0,
            )

    def attempt(self, task: str) -> Outcome:
        if self._process is None or self._process.poll() is not None:
            try:
                self._process = self._start()
            except OSError as error:
                return Outcome(Status.POSTPONED, f"cannot start a process: {error}")
        try:
            self._pipe.send(task)
            outcome: Outcome = self._pipe.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            how = (
                f"signal {-status}, {signal.strsignal(-status)}"
                if status < 0
                else f"status {status}"
            )
            return Outcome(Status.FAILED, f"the handler's process ended with {how}")
        return outcome

    def kill(self) -> None:
        """Ends it, and whatever its handlers started."""
        if self._process and self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


def _end_with_worker(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def serve() -> None:
    # A service manager signals every process, but when to stop is for the worker to decide.
    signal.signal(signal.SIGTERM, lambda *_: None)
    threading.Thread(target=_end_with_worker, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    pipe = Connection(int(sys.argv[1]))
    os.set_inheritable(pipe.fileno(), False)
    registry = Registry(Path(sys.argv[2]) if sys.argv[2:] else None)
    with suppress(EOFError, ConnectionError):
        while True:
            task = pipe.recv()
            registry.refresh()
            handler = registry.find(task)
            outcome = attempt(handler, task) if handler else DECLINED
            sys.stdout.flush()
            pipe.send(outcome)
