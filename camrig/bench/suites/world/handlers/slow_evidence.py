"""The built-in export, as slow as with a distant store, so that faults find a worker at work."""

import time

from camrig.system.polyphony import evidence
from camrig.system.polyphony.handlers import EVIDENCE

isolated = True


def handles(task: str) -> bool:
    return task.startswith(EVIDENCE)


def handle(task: str) -> None:
    evidence.handle(task)
    time.sleep(0.25)  # afterwards, so that a try that comes too soon costs nothing
