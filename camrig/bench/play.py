"""A scenario's course on a live rig: faults, healing, recovery, read-backs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from camrig.bench.scenario import Scenario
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
        self, scenario: Scenario, client: Client, run: RunRecord, observer: Observer
    ) -> None:
        self._scenario = scenario
        self._client = client
        self._run = run
        self._observer = observer

    def play(self, interrupted: threading.Event) -> None:
        """Starts at the record's time zero, and leaves the processes stopped."""
        self._inject_all(interrupted)
        if interrupted.is_set():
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

    def _inject_all(self, interrupted: threading.Event) -> None:
        self._run.refresh()
        zero = self._run.zero

        def wait_for(at: float) -> bool:
            while (left := zero + at - time.monotonic()) > 0 and not interrupted.is_set():
                self._observer.elapsed(at - left)
                if not interrupted.wait(min(left, _TICK)):
                    self._client.check()
            return not interrupted.is_set()

        def inject(at: float, request: Inject) -> None:
            self._observer.injected(at, request, self._client.call(request, Injected))

        # Threads, because waiting for one fault's evidence must not delay the next.
        with ThreadPoolExecutor(64) as pool:
            schedule = self._scenario.schedule(self._run.targets)
            pending = [pool.submit(inject, at, request) for at, request in schedule if wait_for(at)]
            wait_for(self._scenario.duration)
        for each in pending:
            each.result()
