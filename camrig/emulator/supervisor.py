"""Starts a rig's processes in order, waits until they are ready, and stops them in reverse."""

import asyncio
import os
import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from camrig.emulator import waiting
from camrig.emulator.confine import environment
from camrig.emulator.events import Event, ProcessNeverReady, ProcessReady
from camrig.emulator.machines import Machines
from camrig.emulator.plan import Process
from camrig.emulator.program import Program
from camrig.emulator.protocol import Boot
from camrig.emulator.record import log_path, tail
from camrig.errors import NeverReady, UsageError


class _Countdown:
    """A name is clear once it has been ticked off as often as it was listed."""

    def __init__(self, names: Iterable[str]) -> None:
        self._left = Counter(names)
        self._clear = {name: asyncio.Event() for name in self._left}

    def tick_off(self, names: Iterable[str]) -> None:
        for name in names:
            self._left[name] -= 1
            if not self._left[name]:
                self._clear[name].set()

    async def wait(self, names: Iterable[str]) -> None:
        for name in self._clear.keys() & names:
            await self._clear[name].wait()


class Supervisor:
    def __init__(
        self,
        boot: Boot,
        machines: Machines,
        open_files: int,
        record: Callable[[Event], None],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._directory = Path(boot.directory)
        self._env = environment(boot.env)
        self._machines = machines
        self._open_files = open_files
        self._record = record
        self._tasks = tasks
        self.programs: dict[str, Program] = {}
        self._started: dict[Program, None] = {}  # in the order of their first start
        self._stopping = False
        self._booting: dict[str, asyncio.Task[None]] = {}
        self._planned = [self._add(spec) for spec in boot.plan.processes]

    def _add(self, spec: Process) -> Program:
        if spec.name in self.programs:
            raise UsageError(f'there is already a process "{spec.name}"')
        machine, log = self._machines.get(spec.host), log_path(self._directory, spec.name)
        program = Program(spec, machine, self._env, self._open_files, log, self._record)
        self.programs[spec.name] = program
        return program

    async def start_all(self) -> None:
        """Raises NeverReady as soon as one process has failed to get ready."""
        await self._start_in_order(self._planned)

    async def switch_off(self, host: str) -> None:
        programs = [each for each in self.programs.values() if each.spec.host == host]
        if booting := self._booting.pop(host, None):
            booting.cancel()
            await asyncio.wait([booting])
        for program in programs:
            program.lose_power()
        await self._machines.get(host).switch_off()
        for program in programs:
            await program.forget()

    def switch_on(self, host: str) -> None:
        """Its processes start again in order, whatever their restart policy."""

        async def boot() -> None:
            with suppress(NeverReady):  # the record has it
                await self._start_in_order([p for p in self._planned if p.spec.host == host])

        self._machines.get(host).switch_on()
        self._booting[host] = self._tasks.create_task(boot())

    async def booted(self) -> None:
        """Returns when the hosts that were switched on are ready, or never will be."""
        if self._booting:
            await asyncio.wait(self._booting.values())

    async def _start_in_order(self, programs: list[Program]) -> None:
        # Of these programs only: a host that boots again does not wait for others.
        unready = _Countdown(name for program in programs for name in program.spec.names)

        async def in_turn(program: Program) -> None:
            await unready.wait(program.spec.after)
            await program.may_restart.wait()
            await self._start(program)
            unready.tick_off(program.spec.names)

        try:
            async with asyncio.TaskGroup() as group:
                for program in programs:
                    group.create_task(in_turn(program))
                    await asyncio.sleep(0)  # a thousand starts must not keep the farms waiting
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def launch(self, spec: Process) -> None:
        await self._start(self._add(spec))

    async def _start(self, program: Program) -> None:
        if self._stopping:
            raise NeverReady(f"the rig went down before {program.spec.name} started")
        spec, reason = program.spec, None
        program.start(self._tasks)
        self._started[program] = None
        try:
            async with asyncio.timeout(spec.ready.timeout) as deadline:
                pause = waiting.POLL
                while not await _is_ready(program):
                    # A daemon's starter exits with 0 and leaves the daemon to get ready.
                    if program.finished and (program.status or spec.ready.exit is not None):
                        reason = f"it exited with status {program.status}"
                        break
                    await asyncio.sleep(pause)
                    pause = min(pause * 1.1, 0.5)
        except TimeoutError:
            reason = f"it was not ready within {spec.ready.timeout:g} s"
        if reason is None:
            self._record(ProcessReady(spec.name))
            return
        if not self._stopping:
            self._record(ProcessNeverReady(spec.name, reason, deadline.expired()))
        log = "".join(f"\n  {line}" for line in tail(program.log)) or " empty"
        raise NeverReady(f"{spec.name} never got ready: {reason}. Its log, {program.log}:{log}")

    async def stop_all(self) -> None:
        """A process is told to stop once those that start `after` it have gone."""
        self._stopping = True
        for booting in self._booting.values():
            booting.cancel()
        needed = _Countdown(name for program in self._started for name in program.spec.after)

        async def in_turn(program: Program) -> None:
            await needed.wait(program.spec.names)
            await program.stop()
            needed.tick_off(program.spec.after)

        async with asyncio.TaskGroup() as group:
            for program in reversed(self._started):
                group.create_task(in_turn(program))


async def _is_ready(program: Program) -> bool:
    ready, machine = program.spec.ready, program.machine
    if ready.exit is not None and program.status != ready.exit:
        return False
    if ready.log is not None and not program.logged(ready.log):
        return False
    if ready.port is not None and not (
        await waiting.accepts(machine.space, machine.node.address, ready.port)
        or await waiting.accepts(machine.space, "127.0.0.1", ready.port)
    ):
        return False
    if ready.command is None:
        return True
    probe = program.spawn(ready.command, subprocess.DEVNULL)
    try:
        await waiting.exit_of(probe.pid)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(probe.pid, signal.SIGKILL)
        probe.wait()
    return probe.returncode == 0
