"""What came of each intruder and each alert, by the run record."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from camrig.bench.suites.swank.checks import Visit
from camrig.bench.suites.swank.reports import Alerted
from camrig.bench.suites.world.reports import Told
from camrig.emulator.record import RunRecord

_LINGER = 15.0  # an alert may be of the figure's going


@dataclass
class Alarm:
    """An alert. Until a guard is told of it, the record has only its id."""

    id: str
    raised: float
    told: float = math.inf
    camera: str = ""
    taken: float = 0.0
    beyond: float = 0.0


@dataclass
class Incident:
    visit: Visit
    alarms: list[Alarm] = field(default_factory=list)


def alarms(run: RunRecord) -> list[Alarm]:
    found = {each.id: Alarm(each.id, at) for at, each in run.reports(Alerted)}
    for at, told in run.reports(Told):
        alarm = found.setdefault(told.alert, Alarm(told.alert, at))  # a vote's answer can be lost
        alarm.camera, alarm.taken = told.camera, told.taken - run.rig.wall + run.rig.at
        alarm.told, alarm.beyond = min(alarm.told, at), max(alarm.beyond, told.beyond)
    return list(found.values())


def incidents(visits: list[Visit], raised: list[Alarm]) -> list[Incident]:
    by_camera = defaultdict(list)
    for alarm in raised:
        by_camera[alarm.camera].append(alarm)
    return [
        Incident(v, [a for a in by_camera[v.camera] if v.asked <= a.taken <= v.end + _LINGER])
        for v in visits
    ]
