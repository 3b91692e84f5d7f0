"""Holds each fault's effects, applies their union, and lets each go at its deadline."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count, cycle

from camrig.emulator import waiting
from camrig.emulator.cuts import Cuts
from camrig.emulator.disks import Disks
from camrig.emulator.effects import (
    AnyCameraEffect,
    AnyEffect,
    CameraEffect,
    Degrade,
    Drop,
    FillDisk,
    Isolate,
    PowerOff,
    ProcessEffect,
    ShowIntruder,
)
from camrig.emulator.events import (
    Event,
    FaultBegan,
    FaultEnded,
    FaultMissed,
    FaultProved,
    IntruderShown,
)
from camrig.emulator.farm.messages import SetEffects
from camrig.emulator.power import Power
from camrig.emulator.protocol import FaultStatus, Inject, Injected
from camrig.emulator.shaping import Shaper
from camrig.emulator.strikes import GRACE, Missed, Strike, Strikes
from camrig.emulator.terminal import counted
from camrig.emulator.workers import Worker
from camrig.errors import CamrigError

_PROMPTLY = 2.0  # how long the caller is kept waiting for evidence


@dataclass
class _Held:
    id: int
    label: str
    effects: dict[int, AnyEffect]  # those still in force, by position
    resting: set[tuple[float, float]] = field(default_factory=set)  # pulses, between beats
    ends: float | None = None
    timer: asyncio.Task[None] | None = None
    proved: set[int] = field(default_factory=set)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Holder:
    def __init__(
        self,
        cuts: Cuts,
        shaper: Shaper,
        power: Power,
        disks: Disks,
        farms: dict[str, Worker],
        strikes: Strikes,
        record: Callable[[Event], None],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._cuts = cuts
        self._shaper = shaper
        self._power = power
        self._disks = disks
        self._farms = farms  # by camera
        self._strikes = strikes
        self._record = record
        self._tasks = tasks
        self._held: dict[int, _Held] = {}
        self._ids = count(1)
        self._turn = asyncio.Lock()
        self._on_cameras: dict[str, list[AnyCameraEffect]] = {}
        self._intruded: set[str] = set()

    def status(self) -> list[FaultStatus]:
        now = time.monotonic()
        return [FaultStatus(h.id, h.label, h.ends and h.ends - now) for h in self._held.values()]

    async def inject(self, request: Inject) -> Injected:
        held = _Held(next(self._ids), request.label, dict(enumerate(request.effects)))
        result = Injected(held.id, [], [])
        self._held[held.id] = held
        try:
            await self._apply()
            aborted = self._cuts.reset(request.effects)
        except (OSError, CamrigError):
            del self._held[held.id]
            await self._apply()
            raise
        strikes = self._strike(held, result)
        began = time.monotonic()
        self._record(FaultBegan(held.id, request.fault, held.label, request.effects, at=began))
        for reason in result.missed:
            self._record(FaultMissed(held.id, reason))
        for pulse in {effect.pulse for effect in request.effects if effect.pulse}:
            self._tasks.create_task(self._beat(held, pulse, began))
        if request.duration is not None or request.momentary:
            self._end_at(held, began + (request.duration or 0))
        acknowledged = [
            place
            for place, effect in held.effects.items()
            if not isinstance(effect, ProcessEffect | ShowIntruder)
        ]
        if aborted == 0:
            result.missed.append("there was no open connection to reset")
            self._record(FaultMissed(held.id, result.missed[-1]))
        elif acknowledged:
            effects = [request.effects[place] for place in acknowledged]
            result.evidence.append(_in_force(effects, aborted))
            self._record(FaultProved(held.id, acknowledged, result.evidence[-1]))
        self._prove_intruders()
        if strikes:
            proving = self._tasks.create_task(self._prove(held.id, strikes, result))
            await asyncio.wait([proving], timeout=_PROMPTLY)
        return result

    async def heal(self, only: int | None = None) -> list[str]:
        chosen = [held for held in self._held.values() if only in (None, held.id)]
        for held in chosen:
            soonest = time.monotonic() + max((e.lead for e in held.effects.values()), default=0)
            if held.ends is None or soonest < held.ends:
                self._end_at(held, soonest)
        for held in chosen:
            await held.ended.wait()
        return [held.label for held in chosen]

    def observe(self, event: Event) -> None:
        if isinstance(event, IntruderShown):
            self._intruded.update(event.cameras)
            self._prove_intruders()

    def _strike(self, held: _Held, result: Injected) -> dict[int, Strike]:
        aimed = {n: e for n, e in held.effects.items() if isinstance(e, ProcessEffect)}
        if aimed:
            self._strikes.survey()
        strikes = {}
        for place, effect in aimed.items():
            try:
                strikes[place] = self._strikes.strike(effect, (held.id, place))
            except Missed as missed:
                result.missed.append(str(missed))
        return strikes

    async def _prove(self, fault: int, strikes: dict[int, Strike], result: Injected) -> None:
        def all_shown() -> bool:
            for place, strike in list(strikes.items()):
                if evidence := strike.evidence():
                    self._record(FaultProved(fault, [place], evidence, strike.networked))
                    result.evidence.append(evidence)
                    del strikes[place]
            return not strikes

        if not await waiting.until(all_shown, GRACE):
            self._record(FaultMissed(fault, f"its target carried on for {GRACE:g} s"))

    def _prove_intruders(self) -> None:
        for held in self._held.values():
            shown = {
                place: effect.camera
                for place, effect in held.effects.items()
                if isinstance(effect, ShowIntruder)
                and effect.camera in self._intruded
                and place not in held.proved
            }
            if shown:
                held.proved.update(shown)
                evidence = f"a figure entered the picture of {', '.join(list(shown.values())[:4])}"
                self._record(FaultProved(held.id, list(shown), evidence))

    async def _beat(self, held: _Held, pulse: tuple[float, float], due: float) -> None:
        for span in cycle(pulse):
            due += span
            await asyncio.sleep(due - time.monotonic())
            if held.ended.is_set():
                return
            held.resting ^= {pulse}
            await self._apply()

    def _end_at(self, held: _Held, end: float) -> None:
        async def release() -> None:
            for lead in sorted({effect.lead for effect in held.effects.values()} | {0})[::-1]:
                await asyncio.sleep(end - lead - time.monotonic())
                if held.timer is not asyncio.current_task():
                    return  # healed early; cancelling could have cut a farm's request in half
                held.effects = {n: e for n, e in held.effects.items() if e.lead < lead}
                await self._apply()
            if self._held.pop(held.id, None):
                self._record(FaultEnded(held.id))
                held.ended.set()

        held.ends, held.timer = end, self._tasks.create_task(release())

    async def _apply(self) -> None:
        async with self._turn:
            owned = {
                (held.id, place): effect
                for held in self._held.values()
                for place, effect in held.effects.items()
                if effect.pulse not in held.resting
            }
            # The network first: a node that shuts down must not get a last word out.
            self._cuts.apply(owned.values())
            await self._shaper.apply(owned.values())
            self._disks.apply(owned.values())
            self._strikes.keep({o: e for o, e in owned.items() if isinstance(e, ProcessEffect)})
            await self._power.apply(owned.values())
            await self._tell_farms([e for e in owned.values() if isinstance(e, AnyCameraEffect)])

    async def _tell_farms(self, effects: list[AnyCameraEffect]) -> None:
        wanted: dict[str, list[AnyCameraEffect]] = {camera: [] for camera in self._on_cameras}
        for effect in effects:
            wanted.setdefault(effect.camera, []).append(effect)
        changes: dict[Worker, dict[str, list[AnyCameraEffect]]] = defaultdict(dict)
        for camera, its in wanted.items():
            if its != self._on_cameras.get(camera):
                changes[self._farms[camera]][camera] = its
        self._on_cameras = {camera: its for camera, its in wanted.items() if its}
        self._intruded &= {e.camera for e in effects if isinstance(e, ShowIntruder)}
        for farm, cameras in changes.items():
            await farm.ask(SetEffects(cameras))


def _in_force(effects: list[AnyEffect], aborted: int | None) -> str:
    rules = sum(isinstance(effect, Isolate | Drop | Degrade) for effect in effects)
    parts = [
        ("the kernel took {}", rules, "packet rule"),
        ("the kernel reset {}", aborted, "connection"),
        ("{} filled up", sum(isinstance(effect, FillDisk) for effect in effects), "disk"),
        ("{} lost power", sum(isinstance(effect, PowerOff) for effect in effects), "node"),
        ("{} confirmed", len({e.camera for e in effects if isinstance(e, CameraEffect)}), "camera"),
    ]
    return " and ".join(text.format(counted(many, noun)) for text, many, noun in parts if many)
