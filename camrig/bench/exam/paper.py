"""The exam as an ordinary scenario."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from camrig.bench.audit.files import SUFFIXES
from camrig.bench.exam.marking import Exam
from camrig.bench.exam.rows import HOST, Row
from camrig.bench.faults import Fault
from camrig.bench.scenario import Scenario
from camrig.bench.scenario_file import describe
from camrig.emulator.shell import script
from camrig.errors import UsageError
from camrig.units import parse_duration

_VARIABLE = re.compile(r"(\$CAMRIG_[A-Z_]*[A-Z]|\$\{CAMRIG_\w+\}|\$\$)")
_EXAMPLE = "camrig exam -- ffmpeg -i '$CAMRIG_URL' -c copy '$CAMRIG_CAMERA.mkv'"
_LEAD = 5, 15  # the least and most seconds for a recorder to start before the faults do


class Recorder(NamedTuple):
    command: str
    once: bool
    restart: bool


def shell_command(words: Sequence[str]) -> str:
    """One word with spaces is a shell command. Otherwise only camrig's variables and $$ expand."""
    if not words or not words[0].strip():
        raise UsageError(f"give the recorder's command, as in: {_EXAMPLE}")
    if len(words) == 1 and not os.path.exists(words[0]) and re.search(r"\s", words[0]):
        return words[0]
    if not shutil.which(words[0]):
        raise UsageError(f'cannot run "{words[0]}": give a program on PATH, or its path')
    if "" in words:
        raise UsageError(f"an argument is empty; if it was a variable, quote it: {_EXAMPLE}")
    quoted = []
    for before, word in zip(["", *words], words, strict=False):
        if re.fullmatch(r"-[a-z]*c", before):  # a script for `sh -c`, which expands its own
            quoted.append(shlex.quote(word))
        elif _is_input(word) and (before or "/" in word):  # the recorder starts elsewhere
            quoted.append(shlex.quote(os.path.abspath(word)))
        else:
            parts = enumerate(_VARIABLE.split(word))
            quoted.append("".join(_quote(part, bool(n % 2)) for n, part in parts if part))
    return " ".join(quoted)


def _is_input(word: str) -> bool:
    return os.path.isfile(word) and Path(word).suffix.lower() not in SUFFIXES


def _quote(text: str, variable: bool) -> str:
    return f'"{text}"' if variable else shlex.quote(text)


def _processes(rows: list[Row], recorder: Recorder) -> dict[str, Any]:
    restart = "always" if recorder.restart else "never"
    if recorder.once:
        return {"recorder": {"command": recorder.command, "restart": restart}}
    return {
        protocol: {
            "command": f'export CAMRIG_URL="$CAMRIG_{protocol.upper()}_URL"; '
            + script(recorder.command),
            "each": cameras,
            "restart": restart,
        }
        for protocol in ("rtsp", "http")
        if (cameras := [row.camera for row in rows if row.http == (protocol == "http")])
    }


def _timed(fault: dict[str, Any], at: float, lasting: float) -> Fault:
    try:
        return Fault.pick(fault | {"at": at, "for": lasting})
    except ValueError:  # it is over at once
        return Fault.pick(fault | {"at": at})


def _seconds(option: str, value: str) -> float:
    try:
        if (seconds := parse_duration(value)) < 1:
            raise ValueError(f'"{value}" is too short: use 1s or more')
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None
    return seconds


def set_paper(
    rows: list[Row],
    recorder: Recorder,
    files: Sequence[str],
    patience: str,
    lasting: str,
    start: str | None,
    plugins: Sequence[str],
) -> tuple[Scenario, Exam]:
    allowed = _seconds("--patience", patience)
    length = _seconds("--for", lasting)
    lead = _seconds("--lead", start) if start else min(max(allowed / 2, _LEAD[0]), _LEAD[1])
    zones: dict[str, Any] = {"site": {"hosts": {HOST: {"run": _processes(rows, recorder)}}}}
    for row in rows:
        zones.setdefault(row.zone, {}).setdefault("cameras", {})[row.group_name] = row.group
    try:
        check = Exam(
            rows={row.camera: (row.name, row.kind, row.needs) for row in rows},
            files=list(files) or None,
            patience=allowed,
        )
        scenario = {
            "name": "exam",
            "duration": lead + length + allowed,
            "plugins": [Exam.__module__, "camrig.bench.exam.narrow", *plugins],
            "zones": zones,
            "faults": [_timed(row.fault, lead, length) for row in rows if row.fault],
            "checks": [check],
        }
        return Scenario.model_validate(scenario), check
    except ValidationError as error:
        raise UsageError(describe(error.errors()[0])[1]) from None
