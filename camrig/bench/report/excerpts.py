"""The log lines that bear on a check that did not pass."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from camrig.bench.outcome import Judged
from camrig.emulator.events import ProcessStarted, Usage
from camrig.emulator.record import RunRecord, log_lines, shortened, tail

_MOST_LOGS, _AROUND, _LONGEST_LINE = 12, 8, 400


class Excerpt(NamedTuple):
    process: str
    lines: list[str]


def moment(check: Judged) -> float | None:
    """The first time that the evidence gives, after time zero."""
    clock = re.search(r"\b(?:at|from) (-?\d+\.\d) s\b", " ".join(check.evidence))
    return float(clock[1]) if clock else None


def _suspects(run: RunRecord, check: Judged) -> Iterator[str]:
    """Processes that the evidence names, then those of cameras that it names. Failing those, the
    rest, beginning in the zone of the first node that it names."""
    words = dict.fromkeys(re.findall(r"[\w./-]*\w", " ".join([check.detail, *check.evidence])))
    started = dict.fromkeys(event.process for event in run.events(ProcessStarted))
    named = [word for word in words if word in started]
    own = [name for word in words for name, camera in run.rig.processes.items() if camera == word]
    nodes = run.targets.entries
    zone = next((nodes[word].zone for word in words if word in nodes), None)
    rest = (name for name in started if not run.rig.processes.get(name))
    yield from named + own or sorted(rest, key=lambda p: nodes[p.partition("/")[0]].zone != zone)


def _logged(run: RunRecord, seconds: float) -> dict[str, int]:
    """Logs need no time stamps: each usage sample notes how long the log was."""
    at = run.zero + seconds
    earlier = takewhile(lambda each: each.at <= at, run.events(Usage))
    return {each.process: each.logged for each in earlier}


def _around(path: Path, size: int | None) -> list[str]:
    if size is None:
        return tail(path, 2 * _AROUND)
    reach = _AROUND * _LONGEST_LINE
    before = len(log_lines(path, size - reach, reach))
    return log_lines(path, size - reach, 2 * reach)[max(before - _AROUND, 0) : before + _AROUND]


def excerpts(run: RunRecord, check: Judged) -> list[Excerpt]:
    """Around the first time that the evidence gives, or else the logs' ends."""
    sizes = {} if (seconds := moment(check)) is None else _logged(run, seconds)
    found = []
    for process in dict.fromkeys(_suspects(run, check)):
        if (path := run.log(process)).exists() and (lines := _around(path, sizes.get(process))):
            found.append(Excerpt(process, [shortened(line, _LONGEST_LINE) for line in lines]))
        if len(found) == _MOST_LOGS:
            break
    return found
