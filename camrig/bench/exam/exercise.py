"""What a recorder read of a camera, and whether the camera's quirk or fault ever met it."""

from camrig.bench.audit.account import Account, account
from camrig.bench.audit.holdings import Holding
from camrig.bench.audit.spans import common, union
from camrig.bench.audit.truth import Truth, span_of
from camrig.bench.exam.rows import NARROW
from camrig.bench.outages import periods
from camrig.bench.watching import Watching
from camrig.emulator.effects import CameraEffect
from camrig.emulator.events import Exercised, FaultProved, IntruderShown
from camrig.emulator.record import RunRecord
from camrig.firmware_stubs.models import CameraModel

SAMPLE = 0.5  # seconds, in which the record notes once who is reading
AFTERMATH = 10.0  # buffered frames may come before the gap that a fault causes


def as_read(truth: Truth, watching: Watching, camera: str) -> Account:
    """The account if every frame that was sent while a client was reading had been stored."""
    timeline = truth.timelines[camera, "main"]
    sent = union(span for _, fate, span in truth.spells(timeline) if fate == "sent")
    reading = union(
        span_of(timeline, since - SAMPLE, at + SAMPLE) for since, at in watching.periods(camera)
    )
    return account(truth, timeline, Holding(common(sent, reading)))


def _exercised(run: RunRecord, camera: str) -> set[str]:
    return {event.name for event in run.events(Exercised) if camera in event.cameras}


def showed(run: RunRecord, row: str, kind: str, read: Account) -> bool:
    if kind == "quirk":
        return row in _exercised(run, read.camera)
    model = CameraModel.family.get(row)  # a recorder that knows only RTSP need not try the others
    return not model or bool(model.rtsp_paths or read.recorded)


def fault_times(run: RunRecord, read: Account) -> tuple[float, float | None] | None:
    """When the camera's fault began and, if it met a client, ended: seconds after time zero."""
    camera = read.camera
    names = {camera, run.targets.entries[camera].zone}
    proved = {event.id for event in run.events(FaultProved)}
    for fault, end in periods(run):
        if fault.label.rpartition(" ")[2] in names:
            began = fault.at - run.zero
            unread = any(g.start < began - AFTERMATH / 2 and g.end >= began for g in read.gaps)
            unread |= any(g.start <= SAMPLE and g.end >= began for g in read.gaps)
            if all(isinstance(effect, CameraEffect) for effect in fault.effects):
                shown = any(camera in event.cameras for event in run.events(IntruderShown))
                acted = shown or any(not n.startswith(NARROW) for n in _exercised(run, camera))
            else:
                acted = fault.id in proved
            return began, end - run.zero if acted and not unread else None
    return None
