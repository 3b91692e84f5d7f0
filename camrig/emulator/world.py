"""Everything that the init keeps alive, and its answers to requests."""

import asyncio
import socket
import time
from pathlib import Path

from camrig.emulator import protocol as p
from camrig.emulator import strain, usage, waiting
from camrig.emulator.cuts import Cuts
from camrig.emulator.disks import Disks
from camrig.emulator.events import FORMAT, Event, Lag, Phase, RigBegan, Taking, Usage
from camrig.emulator.hardware.attachment import Devices
from camrig.emulator.holder import Holder
from camrig.emulator.machines import Machines
from camrig.emulator.network import Network
from camrig.emulator.plan import Camera
from camrig.emulator.power import Power
from camrig.emulator.program import Program
from camrig.emulator.record import Recorder
from camrig.emulator.shaping import Shaper
from camrig.emulator.strikes import Strikes
from camrig.emulator.supervisor import Supervisor
from camrig.emulator.targets import Targets
from camrig.emulator.workers import Worker
from camrig.errors import RigError
from camrig.netns import namespace, ring

_RECENTLY = 4.0  # how long a camera counts as watched in the status


class World:
    def __init__(
        self,
        boot: p.Boot,
        spaces: dict[str, int],
        farms: dict[str, Worker],
        wire: Worker,
        services: list[Worker],
        steward: socket.socket,
        open_files: int,
        record: Recorder,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._boot = boot
        self._spaces = spaces
        self._record = record
        self._tasks = tasks
        self._began = time.monotonic()
        self._farms = list(dict.fromkeys(farms.values()))
        self._services = services
        self._workers = [*self._farms, wire, *services]
        self._usage: dict[str, Usage] = {}
        self._taking: list[Taking] = []
        targets = Targets.of(boot.plan)
        record(RigBegan(FORMAT, time.time(), list(targets.entries.values()), targets.camera_of))
        self._network = network = Network(boot.plan, spaces)
        self._shaper = Shaper(network, wire)
        self._disks = Disks(boot)
        self._machines = Machines(boot, spaces)
        self._supervisor = Supervisor(boot, self._machines, open_files, record, tasks)
        strikes = Strikes(self._supervisor.programs)
        self._devices = Devices(boot.plan, network, steward)
        power = Power(self._supervisor, self._devices)
        self._holder = Holder(
            Cuts(network), self._shaper, power, self._disks, farms, strikes, record, tasks
        )
        record.observers += [self._holder.observe, self._observe]

    async def wake(self) -> None:
        """Returns when every camera answers."""
        for worker in self._workers:
            self._tasks.create_task(worker.listen(self._record))
        for worker in self._workers:
            await worker.started()
        await self._shaper.start()
        for camera in self._boot.plan.cameras:
            await self._hear_from(camera)
        for service in self._services:
            await service.ask(None)
        await self._devices.attach()
        own = {"init": 1} | {worker.name: worker.pid for worker in self._workers}
        hosts = {host.name: self._spaces[host.name] for host in self._boot.plan.hosts}
        self._tasks.create_task(usage.sample(own, self._supervisor.programs, hosts, self._record))
        self._tasks.create_task(self._watch_farms())
        self._tasks.create_task(strain.watch(set(own.values()), self._record))
        self._tasks.create_task(self._disks.keep_copying())

    async def _watch_farms(self) -> None:
        """A farm reports its lag every second, unless it is too far behind even for that."""
        while True:
            since = time.monotonic()
            await asyncio.sleep(1)
            if any(farm.heard < since - 1.5 for farm in self._farms):
                self._record(Lag(since, "farm", 0, time.monotonic() - since))

    async def _hear_from(self, camera: Camera) -> None:
        for _ in range(10):  # a new link may take a moment to get its carrier
            if await waiting.accepts(self._spaces[camera.zone], camera.address, camera.port):
                return
            await asyncio.sleep(0.1)
        raise RigError(f"{camera.name} does not answer")

    async def shut_down(self) -> None:
        await self._stop()
        await self._devices.leave()

    async def _stop(self) -> None:
        await self._holder.heal()
        await self._supervisor.stop_all()
        await self._disks.copy_out()

    async def answer(self, request: p.Request) -> tuple[object, list[socket.socket | int]]:
        """The value to reply with, and descriptors to pass. Sockets are closed once passed."""
        match request:
            case p.Start():
                await self._supervisor.start_all()
                return self._mark("zero"), []
            case p.Mark():
                return self._mark(request.phase), []
            case p.Describe():
                return self._boot, []
            case p.GetStatus():
                return self._status(), []
            case p.Inject():
                return await self._holder.inject(request), []
            case p.Heal():
                healed = await self._holder.heal(request.id)
                if not self._holder.status():  # another fault may hold a process back
                    await self._supervisor.booted()
                return healed, []
            case p.Stop():
                await self._stop()
                return None, []
            case p.Launch():
                await self._supervisor.launch(request.process)
                return None, []
            case p.Enter():
                keeper = self._machines.get(request.node).keeper
                return p.Entered(self._boot.env, self._boot.directory), [keeper]
            case p.OpenSocket():
                with namespace.inside(self._machines.space(request.node)):
                    return None, [socket.socket(request.family, request.kind, request.protocol)]
            case p.OpenTaps():
                return None, [self._tap(*request.ends), self._tap(*request.ends[::-1])]
        raise RigError(f"unexpected request {request}")

    def _tap(self, near: str, far: str) -> socket.socket:
        """At the end where frames arrive: those that took a detour are not seen leaving."""
        end = self._network.leaving(near, far)
        with namespace.inside(end.space):
            return ring.inlet(end.name)

    def _mark(self, name: str) -> float:
        self._record(phase := Phase(name))
        return phase.at

    def _observe(self, event: Event) -> None:
        if isinstance(event, Usage):
            self._usage[event.process] = event
        elif isinstance(event, Taking):
            self._taking = [*(e for e in self._taking if e.at > event.at - _RECENTLY), event]

    def _status(self) -> p.Status:
        now, plan, watched = time.monotonic(), self._boot.plan, 0
        for taking in self._taking:
            if taking.at > now - _RECENTLY:
                watched |= int(taking.cameras, 16)
        return p.Status(
            name=Path(self._boot.control).stem,
            directory=self._boot.directory,
            uptime=now - self._began,
            backend="netem" if self._shaper.netem else "wire",
            zones=len(plan.zones),
            cameras=len(plan.cameras),
            watched=watched.bit_count(),
            hosts=len(plan.hosts),
            processes=[self._status_of(each) for each in self._supervisor.programs.values()],
            faults=self._holder.status(),
        )

    def _status_of(self, program: Program) -> p.ProcessStatus:
        if program.pid:
            state = "running"
        elif program.finished:
            state = f"exited ({program.status})"
        else:
            state = "restarting" if program.lives else "waiting"
        used = self._usage.get(program.spec.name) if program.pid else None
        cpu, memory = (used.cpu, used.memory) if used else (0.0, 0)
        return p.ProcessStatus(program.spec.name, state, max(program.lives - 1, 0), cpu, memory)
