"""The log lines that bear on a check that did not pass."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from camrig.bench.outcome import Judged
from camrig.emulator.events import ProcessStarted, Usage
from camrig.emulator.record import RunRecord, tail

_MOST_LOGS, _AROUND, _LONGEST_LINE = 4, 8, 400


class Excerpt(NamedTuple):
    process: str
    lines: list[str]


def _suspects(run: RunRecord, check: Judged) -> Iterator[str]:
    """Processes that the evidence names, then those of cameras that it names, then the rest."""
    words = dict.fromkeys(re.findall(r"[\w./-]*\w", " ".join([check.detail, *check.evidence])))
    started = dict.fromkeys(event.process for event in run.events(ProcessStarted))
    named = [word for word in words if word in started]
    own = [name for word in words for name, camera in run.rig.processes.items() if camera == word]
    yield from named + own or (name for name in started if not run.rig.processes.get(name))


def _around(run: RunRecord, process: str, at: float | None) -> list[str]:
    """Logs need no time stamps for this: each usage sample notes how long the log was."""
    path = run.log(process)
    samples = run.events(Usage) if at is not None else []
    earlier = takewhile(lambda each: each.at <= (at or 0), samples)
    sizes = deque((each.logged for each in earlier if each.process == process), maxlen=1)
    if not sizes:
        return tail(path, 2 * _AROUND)
    with open(path, "rb") as log:
        start = log.seek(max(sizes[-1] - _AROUND * _LONGEST_LINE, 0))
        before, after = log.read(sizes[-1] - start), log.read(_AROUND * _LONGEST_LINE)
    lines = before.splitlines()[-_AROUND:] + after.splitlines()[:_AROUND]
    return [line.decode(errors="replace") for line in lines]


def excerpts(run: RunRecord, check: Judged) -> list[Excerpt]:
    """Around the first time that the evidence gives, or else the logs' ends."""
    clock = re.search(r"\b(?:at|from) (-?\d+\.\d) s\b", " ".join(check.evidence))
    at = run.zero + float(clock[1]) if clock else None
    found = []
    for process in dict.fromkeys(_suspects(run, check)):
        if run.log(process).exists() and (lines := _around(run, process, at)):
            found.append(Excerpt(process, [line[:_LONGEST_LINE] for line in lines]))
        if len(found) == _MOST_LOGS:
            break
    return found
