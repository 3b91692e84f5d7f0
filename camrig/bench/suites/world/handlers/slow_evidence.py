"""The built-in export, as slow as with a distant store, so that faults find a worker at work."""

import time

from camrig.system.polyphony import evidence
from camrig.system.polyphony.handlers import EVIDENCE

isolated = True


def handles(task: str) -> bool:
    return task.startswith(EVIDENCE)


def handle(task: str) -> None:
    time.sleep(0.25)
    evidence.handle(task)
