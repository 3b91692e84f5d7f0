"""The log lines that bear on a check that did not pass."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from camrig.bench.outcome import Judged
from camrig.emulator.events import ProcessStarted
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


def excerpts(run: RunRecord, check: Judged) -> list[Excerpt]:
    found = []
    for process in dict.fromkeys(_suspects(run, check)):
        if (path := run.log(process)).exists() and (lines := tail(path, 2 * _AROUND)):
            found.append(Excerpt(process, [line[:_LONGEST_LINE] for line in lines]))
        if len(found) == _MOST_LOGS:
            break
    return found
