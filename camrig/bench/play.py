"""A scenario's course on a live rig: faults, healing, recovery, read-backs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from camrig.bench.scenario import Scenario
from camrig.bench.soak.watch import Watch
from camrig.emulator.client import Client
from camrig.emulator.protocol import Heal, Inject, Injected, Launch, Mark, Stop
from camrig.emulator.record import RunRecord
from camrig.errors import NeverReady

_TICK = 0.25
_PATIENCE_WHEN_CUT_SHORT = 3.0


class Observer:
    """Told of a run's progress. This one keeps it to itself."""

    def encoding(self, done: int, total: int) -> None: ...

    def stage(self, text: str) -> None: ...

    def elapsed(self, seconds: float) -> None: ...

    def injected(self, at: float, request: Inject, result: Injected) -> None: ...


class Player:
    def __init__(
        self,
        scenario: Scenario,
        client: Client,
        run: RunRecord,
        observer: Observer,
        ramp: list[tuple[float, int]],
    ) -> None:
        self._scenario = scenario
        self._client = client
        self._run = run
        self._observer = observer
        self._ramp = ramp  # when to end each hold

    def play(self, interrupted: threading.Event) -> None:
        """Starts at the record's time zero, and leaves the processes stopped."""
        # The watch lasts to the end, since a recorder's retention goes on during recovery.
        with closing(Watch(self._scenario, self._run)) as watch:
            self._play(interrupted, watch)

    def _play(self, interrupted: threading.Event, watch: Watch) -> None:
        if stopped := self._inject_all(interrupted, watch):
            self._client.call(Mark(stopped))
        if interrupted.is_set() or stopped == "low-disk":
            interrupted.set()
            self._client.call(Mark("interrupted"))
        self._observer.stage("healing, and waiting for recovery")
        self._client.call(Heal())
        healed = self._client.call(Mark("healed"), float)
        while self._recovering():
            if interrupted.is_set() and time.monotonic() > healed + _PATIENCE_WHEN_CUT_SHORT:
                break
            time.sleep(_TICK)
        checks = self._scenario.checks
        for process in {
            each.name: each for check in checks for each in check.read_backs()
        }.values():
            if not interrupted.is_set():
                self._observer.stage(f"running {process.command}")
                with suppress(NeverReady):  # its check reads that from the record
                    self._client.call(Launch(process))
        self._client.call(Mark("end"))
        self._observer.stage("stopping")
        self._client.call(Stop())

    def _recovering(self) -> bool:
        self._client.check()
        self._run.refresh()
        return any(check.recovering(self._run) for check in self._scenario.checks)

    def _inject_all(self, interrupted: threading.Event, watch: Watch) -> str | None:
        """Returns the watch's reason, if that is what ended it."""
        self._run.refresh()
        zero, reason = self._run.zero, None

        def wait_for(at: float) -> bool:
            nonlocal reason
            while (left := zero + at - time.monotonic()) > 0 and not reason:
                self._observer.elapsed(at - left)
                if interrupted.wait(min(left, _TICK)):
                    break
                self._client.check()
                reason = watch.reason_to_stop(at - left) if self._scenario.audit_live else None
            return not (reason or interrupted.is_set())

        def carry_out(at: float, request: Inject | Heal) -> None:
            if isinstance(request, Inject):
                self._observer.injected(at, request, self._client.call(request, Injected))
            else:
                self._client.call(request)

        schedule: list[tuple[float, Inject | Heal]] = [(at, Heal(hold)) for at, hold in self._ramp]
        schedule += self._scenario.schedule(self._run.targets)
        schedule.sort(key=lambda entry: entry[0])
        # Threads, because waiting for one fault's evidence must not delay the next.
        with ThreadPoolExecutor(64) as pool:
            pending = [
                pool.submit(carry_out, at, request) for at, request in schedule if wait_for(at)
            ]
            wait_for(self._scenario.duration)
        for each in pending:
            each.result()
        return reason
