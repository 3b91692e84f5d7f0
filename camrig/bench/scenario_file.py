"""Reading and writing scenario files, with mistakes reported by file and line."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML

from camrig.bench.document import Document
from camrig.bench.faults import Fault
from camrig.bench.scenario import FORMAT, Scenario
from camrig.emulator.model import Location
from camrig.emulator.record import EVENTS
from camrig.errors import UsageError, suggest
from camrig.firmware_stubs import footage
from camrig.units import format_duration

SAVED, SCHEDULE = "scenario.yaml", "schedule.json"
_SUITES = Path(__file__).with_name("suites")


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SUITES.rglob("*.yaml"))}


def find(scenario: str | Path, directory: Path = Path()) -> Path:
    """A file, or else a bundled scenario of that name."""
    path = directory / scenario
    if os.path.exists(path) and not os.path.isdir(path):
        return path
    if str(scenario) in bundled():
        return bundled()[str(scenario)]
    nearby = [
        str(Path(scenario).with_name(p.name)) for p in path.parent.glob("*.y*ml") if path.name
    ]
    raise UsageError(f'no scenario "{scenario}"; {suggest(str(scenario), [*nearby, *bundled()])}')


def describe(problem: ErrorDetails) -> tuple[Location, str]:
    """Where one of pydantic's complaints belongs, and its wording for people."""
    location = tuple(part for part in problem["loc"] if part != "[key]")
    if cause := problem.get("ctx", {}).get("error"):
        return location + getattr(cause, "location", ()), str(cause)
    key = next((part for part in reversed(location) if isinstance(part, str)), "this")
    if problem["type"] == "missing":
        whole = isinstance(location[-1], str)
        return location, f"`{key}` is missing" if whole else f"`{key}` needs more values"
    message = problem["msg"].split(" after validation")[0]
    message = re.sub(r"valid dictionary.*", "mapping, like {key: value}", message)
    message = re.sub(r"valid tuple", "list, like [a, b]", message)
    message = re.sub(r"^(Input|Value|String|List|Tuple|Dictionary) ", "", message)
    given = problem["input"]
    shown = f', not "{given}"' if isinstance(given, str | int | float) else ""
    return location, f"`{key}` {message.split(', unable')[0]}{shown}"


def _parse(document: Document, overrides: dict[str, Any]) -> Scenario:
    directory = document.path.resolve().parent
    name = re.sub(r"\W+", "-", document.path.stem).strip("-")[:50] or "rig"
    data = {"name": name, "directory": directory} | document.data | overrides
    try:
        return Scenario.model_validate(data, context={"directory": directory})
    except ValidationError as error:
        problems = sorted(map(describe, error.errors()), key=lambda p: document.line(p[0]))
        lines = dict.fromkeys(str(document.error(*problem)) for problem in problems)
        raise UsageError("\n".join(list(lines)[:20])) from None


def load(scenario: str | Path, **overrides: Any) -> Scenario:
    """Validates a scenario in full, its footage included. Overrides of None are passed over."""
    document = Document(find(scenario))
    result = _parse(document, {key: value for key, value in overrides.items() if value is not None})
    if not os.path.isdir(result.directory):
        raise document.error(("directory",), f"no directory {result.directory}; drop this key")
    probed = set()
    for zone_name, zone in result.zones.items():
        for name, group in zone.cameras.items():
            if group.footage and group.footage not in probed:
                probed.add(group.footage)
                if problem := _unusable(group.footage):
                    raise document.error(("zones", zone_name, "cameras", name, "footage"), problem)
    return result


def _unusable(path: Path) -> str | None:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        nearby = sorted(next(os.walk(path.parent), ("", [], []))[2])
        hint = suggest(path.name, nearby) if nearby else "a relative path starts at the scenario"
        return f"no footage at {path}; {hint}"
    try:
        footage.probe(path)
    except ValueError as error:
        return str(error)
    return None


class _Schedule(Struct):
    """A soak's faults, which would outgrow a scenario file."""

    format: int
    faults: list[dict[str, Any]]


def load_saved(run: Path, drawn: bool = True) -> Scenario:
    """The scenario of a run, whose footage may be long gone; if `drawn`, with a soak's faults."""
    if not (run / SAVED).exists() or not (run / EVENTS).exists():
        raise UsageError(f"{run} is not a run, which has {SAVED} and {EVENTS}: try runs/latest")
    scenario = _parse(Document(run / SAVED), {})
    if not (drawn and (path := run / SCHEDULE).exists()):
        return scenario
    try:
        faults = msgspec.json.decode(path.read_bytes(), type=_Schedule).faults
        return scenario.soaked(scenario.duration, [Fault.pick(fault) for fault in faults])
    except (msgspec.DecodeError, ValueError) as error:
        raise UsageError(f"{path} is damaged: {error}") from None


def save(scenario: Scenario, run: Path) -> None:
    """Writes every value, so that a later change of default cannot alter what the run meant."""
    data = _headed(scenario, scenario.model_dump(mode="json", exclude_none=True))
    if scenario.is_soak:
        (run / SCHEDULE).write_bytes(msgspec.json.encode(_Schedule(FORMAT, data.pop("faults"))))
    write(data, run / SAVED)


def terse(scenario: Scenario) -> dict[str, Any]:
    """Without the defaults, for people to read."""
    data = scenario.model_dump(mode="json", exclude_defaults=True)
    data["faults"] = [
        {"at": "0s", "fault": fault.fault} | its
        for fault, its in zip(scenario.faults, data.get("faults", []), strict=True)
    ]
    data["checks"] = [
        {"check": check.check} | its
        for check, its in zip(scenario.checks, data.pop("checks", []), strict=True)
    ]
    return _headed(scenario, data)


def _headed(scenario: Scenario, data: dict[str, Any]) -> dict[str, Any]:
    duration = format_duration(scenario.duration)
    first = {"format": FORMAT, "name": scenario.name, "seed": scenario.seed, "duration": duration}
    return first | data | {"directory": str(scenario.directory)}


def write(data: dict[str, Any], path: Path) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]  # order gives addresses
    yaml.dump(data, path)
