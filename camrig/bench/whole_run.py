"""Up, faults, checks, down, verdict; and a verdict on what ran, if the run is cut short."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from camrig.bench.play import Observer
from camrig.bench.rig import Rig
from camrig.bench.scenario import Scenario
from camrig.bench.verdict import Outcome, judge
from camrig.errors import NeverReady, RigError


class Finished(NamedTuple):
    outcome: Outcome
    directory: Path
    breakdown: RigError | None


@contextmanager
def interruptible(interrupted: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM sets the event. A second one raises KeyboardInterrupt."""

    def handle(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run(
    scenario: Scenario,
    out: Path | None,
    observer: Observer,
    interrupted: threading.Event | None = None,
) -> Finished:
    """Signals end the run early, unless the caller brings its own event for that."""
    rig, breakdown = Rig(scenario, out=out, observer=observer), None
    rig.boot()
    try:
        rig.hold_ramps()
        rig.start()
        event = interrupted or threading.Event()
        with nullcontext() if interrupted else interruptible(event):
            observer.stage("running")
            rig.run(event)
    except KeyboardInterrupt:
        rig.abort()
    except NeverReady:
        pass  # the record has it
    except RigError as error:
        breakdown = error
    finally:
        rig.down()
    return Finished(judge(rig.directory, scenario), rig.directory, breakdown)
