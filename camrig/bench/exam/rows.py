"""The exam's rows, which come from whatever models, quirks and faults are registered."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from camrig.bench import plugins
from camrig.bench.faults import Fault
from camrig.emulator.events import NodeEntry
from camrig.emulator.model import key_of
from camrig.emulator.targets import Targets
from camrig.errors import UsageError, suggest
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirk import Quirks
from camrig.firmware_stubs.quirks import Quirk

CONTROL = "generic"  # a sound camera that nothing happens to
HOST = "nvr"
NARROW = "exam-only-"  # how the names of the model and quirks in narrow.py begin
# Small, so that sixty recorders that decode fit on two cores.
_VIDEO = {"size": "160x96", "fps": 5, "gop": 10}
_PASSWORD = "s3cret"
_OPTIONS: dict[str, dict[str, Any]] = {  # for faults that have no defaults
    "impair": {"delay": "100ms", "jitter": "20ms", "loss": "5%"},
}


class Row(NamedTuple):
    name: str
    kind: str  # model, quirk or fault
    summary: str
    group: dict[str, Any]  # its camera, as a scenario gives it
    http: bool = False  # whether it shows only over HTTP
    fault: dict[str, Any] | None = None  # without its times
    zone: str = "site"
    needs: str = ""  # what a recorder must do for it to show

    @property
    def group_name(self) -> str:
        return re.sub(r"[^A-Za-z0-9]+", "-", self.name)

    @property
    def camera(self) -> str:
        return f"{self.group_name}-1"


def _offering(row: Row, kind: type) -> Row:
    """With a camera that offers only the protocol or transport that a quirk or fault needs."""
    protocol = getattr(kind, "protocols", ["rtsp"])[0]
    if protocol == "http":
        return row._replace(group=row.group | {"model": f"{NARROW}http"}, http=True, needs="HTTP")
    if protocol == "onvif":
        return row._replace(needs="ONVIF")
    if transport := getattr(kind, "transport", None):
        group = row.group | {"quirks": [*row.group.get("quirks", []), NARROW + transport]}
        return row._replace(group=group, needs=f"RTP over {transport.upper()}")
    return row


def _models() -> Iterator[Row]:
    for name, model in CameraModel.family.items():
        video = _VIDEO | {"bitrate": None}
        password = _PASSWORD if model.auth and name != CONTROL else None
        group = {"model": name, "video": video, "password": password}
        row = Row(name, "model", model.summary(), group)
        yield row if model.rtsp_paths else row._replace(http=True, needs="HTTP")


def _quirks() -> Iterator[Row]:
    for name, quirk in sorted(Quirk.family.items()):
        video = _VIDEO | {"codec": quirk.codecs[0]}
        password = _PASSWORD if quirk.needs_password else None
        group = {"quirks": [name], "video": video, "password": password}
        row = _offering(Row(name, "quirk", quirk.summary(), group), quirk)
        if Quirks([quirk]).overriding("lingers"):  # it shows only once a connection is lost
            reset = {"fault": "reset", "target": row.camera}
            row = row._replace(fault=reset, needs=f"{row.needs or 'RTSP'}, and reconnecting")
        yield row


def _faults() -> Iterator[Row]:
    """Each that can hit one camera, or its zone; and again with each of its switches on."""
    for name, kind in sorted(Fault.family.items()):
        switches = [
            key_of(key) for key, field in kind.model_fields.items() if field.default is False
        ]
        for switch in [None, *switches]:
            row = Row(
                f"{name}-{switch}" if switch else name, "fault", kind.summary(), {"video": _VIDEO}
            )
            options = {
                "fault": name,
                **_OPTIONS.get(name, {}),
                **({switch: True} if switch else {}),
            }
            apart = f"zone-of-{row.group_name}"
            for target, zone in ((row.camera, row.zone), (apart, apart)):
                row = row._replace(fault=options | {"target": target}, zone=zone)
                if _acts(row):
                    yield _offering(row, kind)
                    break


def _acts(row: Row) -> bool:
    nodes = [NodeEntry(HOST, "host", "site", ""), NodeEntry(row.camera, "camera", row.zone, "")]
    try:
        return bool(Fault.pick(row.fault).effects(Targets(nodes, {}), Random(0)))
    except ValueError:
        return False


def choose(only: Sequence[str], files: Sequence[str]) -> list[Row]:
    """The rows whose name or kind matches, and always the control. `files` are plugins."""
    for file in files:
        try:
            plugins.load(file, Path())
        except ValueError as error:
            raise UsageError(str(error)) from None
    rows = [row for row in (*_models(), *_quirks(), *_faults()) if not row.name.startswith(NARROW)]
    wanted = {CONTROL}
    for pattern in only or ["*"]:
        if not (
            names := {r.name for r in rows if fnmatchcase(r.name, pattern) or r.kind == pattern}
        ):
            raise UsageError(f'no row "{pattern}"; {suggest(pattern, (r.name for r in rows))}')
        wanted |= names
    return [row for row in rows if row.name in wanted]
