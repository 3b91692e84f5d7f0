"""One process of a scenario, through all its lives."""

import asyncio
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from camrig.emulator import view, waiting
from camrig.emulator.events import Event, ProcessExited, ProcessStarted, Reported
from camrig.emulator.machines import Machine
from camrig.emulator.plan import Process
from camrig.emulator.shell import script

# The pause before a restart doubles after each life that was too short to count as steady.
_FIRST_PAUSE, _LONGEST_PAUSE, _STEADY = 0.1, 2.0, 5.0
_LONGEST_REPORT = 1 << 20


class Program:
    def __init__(
        self,
        spec: Process,
        machine: Machine,
        env: dict[str, str],
        open_files: int,
        log: Path,
        record: Callable[[Event], None],
    ) -> None:
        self.spec = spec
        self.machine = machine
        self.log = log
        self.child: subprocess.Popen[bytes] | None = None
        self.status: int | None = None  # of the last life
        self.lives = 0
        self.blamed_until = 0.0  # a death before this time is a fault's doing
        self.may_restart = asyncio.Event()
        self.may_restart.set()
        self._reports = view.OWN / f"{spec.name.partition('/')[2]}.events"
        self._env = env | {"CAMRIG_EVENTS": str(self._reports)} | spec.env
        self._open_files = open_files
        self._record = record
        self._ending: str | None = None  # the cause of an end that is under way: no restart follows
        self._log_start = 0
        self._group: int | None = None
        self._partial = b""
        self._task: asyncio.Task[None] | None = None

    @property
    def pid(self) -> int | None:
        return self.child.pid if self.child and self.child.returncode is None else None

    @property
    def finished(self) -> bool:
        """It has run, and will not run again."""
        return self._task is not None and self._task.done()

    def start(self, tasks: asyncio.TaskGroup) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self._log_start = self.log.stat().st_size if self.log.exists() else 0
        self._ending = self.status = None
        self._pipe = self.machine.within(self._open_reports)
        asyncio.get_running_loop().add_reader(self._pipe, self._read_reports)
        self._begin_life()
        self._task = tasks.create_task(self._supervise())

    def spawn(self, command: str, output: Any) -> subprocess.Popen[bytes]:
        """Starts a shell command with this process's directory and environment."""
        text = f"ulimit -Sn {self._open_files}; {script(command, self._env['PATH'])}"
        # A process group, not a session: under autogroup scheduling a session ignores niceness.
        return self.machine.within(
            lambda: subprocess.Popen(
                ["/bin/sh", "-c", text],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=self.machine.directory,
                env=self._env,
                process_group=0,
            )
        )

    def logged(self, pattern: str) -> bool:
        """Since its host booted."""
        text = self.log.read_bytes()[self._log_start :].decode(errors="replace")
        return bool(re.search(pattern, text, re.MULTILINE))

    def lose_power(self) -> None:
        """Its host is about to be switched off. `forget` must follow."""
        self._end("fault")
        self._group = None

    async def forget(self) -> None:
        """Afterwards it can be started anew."""
        if self._task is not None:
            await asyncio.wait([self._task])
            self._task = None
            self._finish_reports()
            asyncio.get_running_loop().remove_reader(self._pipe)
            os.close(self._pipe)

    def _end(self, cause: str) -> None:
        self._ending = cause
        if self._task is not None and self.pid is None:
            self._task.cancel()  # it may be waiting to restart

    async def stop(self) -> None:
        """SIGTERM to its process group, and SIGKILL to what is left after the time-out."""
        self._end("stop")
        if self._task is None:
            return
        self._signal_group(signal.SIGTERM)
        if not await waiting.until(lambda: not self._signal_group(0), self.spec.stop_timeout):
            self._signal_group(signal.SIGKILL)
            if self.pid:  # it may have moved to another group
                os.kill(self.pid, signal.SIGKILL)
        await asyncio.wait([self._task])
        self._finish_reports()

    def _signal_group(self, number: int) -> bool:
        """Whether there was anybody to signal."""
        if self._group is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._group, number)
                return True
        self._group = None  # the number is free now, and may come to mean another group
        return False

    def _begin_life(self) -> None:
        with open(self.log, "ab") as output:
            self.child = self.spawn(self.spec.command, output)
        self._group = self.child.pid
        self.lives += 1
        self.blamed_until = 0.0
        self._record(ProcessStarted(self.spec.name, self.child.pid))

    async def _supervise(self) -> None:
        pause = _FIRST_PAUSE
        while self.child:
            began = time.monotonic()
            await waiting.exit_of(self.child.pid)
            self.status = self.child.wait()
            self._signal_group(0)
            self._read_reports()
            cause = self._cause()
            self._record(ProcessExited(self.spec.name, self.status, cause))
            if self._ending or cause == "done" or not self.spec.restart:
                return
            if cause == "fault" or time.monotonic() - began > _STEADY:
                pause = _FIRST_PAUSE
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            await self.may_restart.wait()
            self._signal_group(signal.SIGKILL)  # its leftovers would hold its ports
            self._finish_reports()
            self._begin_life()

    def _cause(self) -> str:
        if self.status == self.spec.ready.exit:
            return "done"
        if self._ending:
            return self._ending
        return "fault" if time.monotonic() < self.blamed_until else "itself"

    def _open_reports(self) -> int:
        os.mkfifo(self._reports)
        self._reports.chmod(0o666)  # the program may change user
        return os.open(self._reports, os.O_RDWR | os.O_NONBLOCK)

    def _read_reports(self) -> None:
        with suppress(BlockingIOError):
            *lines, self._partial = (self._partial + os.read(self._pipe, 1 << 16)).split(b"\n")
            if len(self._partial) > _LONGEST_REPORT:
                lines, self._partial = [*lines, self._partial[:200]], b""
            self._report(lines)

    def _finish_reports(self) -> None:
        """A last line without its newline must neither be lost nor spoil the next life's first."""
        self._read_reports()
        self._report([self._partial])
        self._partial = b""

    def _report(self, lines: list[bytes]) -> None:
        for line in filter(bytes.strip, lines):
            try:
                data = msgspec.json.decode(line)
            except (ValueError, msgspec.DecodeError, RecursionError):
                data = line.decode(errors="replace")
            self._record(Reported(self.spec.name, data))
