"""Made-up run records, for the cases that a real run cannot produce on demand."""

from camrig.bench import verdict
from camrig.bench.scenario import Scenario
from camrig.emulator import events as e
from camrig.emulator.record import Recorder, RunRecord, log_path

ZERO = 1000.0
NODES = [
    e.NodeEntry("nvr", "host", "yard", "10.1.0.2"),
    e.NodeEntry("desk", "host", "yard", "10.1.0.3"),
    e.NodeEntry("gate-1", "camera", "yard", "10.1.0.4"),
    e.NodeEntry("gate-2", "camera", "yard", "10.1.0.5"),
]
ZONES = {
    "yard": {
        "cameras": {"gate": {"count": 2}},
        "hosts": {"nvr": {"run": {"rec": "x", "db": "x"}}, "desk": {}},
    }
}


class Story:
    """Times are seconds after time zero."""

    def __init__(self, directory):
        self.directory, self._write, self._faults = directory, Recorder(directory), 0
        self.add(-2, e.RigBegan(e.FORMAT, 0, NODES, {"nvr/rec": None, "nvr/db": None}))
        for process in ("nvr/rec", "nvr/db"):
            self.add(-1, e.ProcessStarted(process, 2)).log(process, b"")

    def add(self, at, event):
        event.at = ZERO + at
        self._write(event)
        return self

    def log(self, process, content):
        path = log_path(self.directory, process)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return self

    def watch(self, start, end, cameras=0b11, client="10.1.0.2"):
        for half in range(int(2 * start), int(2 * end)):
            self.add(half / 2 + 0.5, e.Taking(ZERO + half / 2, client, f"{cameras:x}"))
        return self

    def fault(self, start, end, *effects, proved=None):
        self._faults += 1
        self.add(start, e.FaultBegan(self._faults, "some", "some fault", list(effects)))
        places = list(range(len(effects))) if proved is None else proved
        self.add(start, e.FaultProved(self._faults, places, "it did"))
        return self.add(end, e.FaultEnded(self._faults))

    def lag(self, start, end, worst=0.9, source="farm", dropped=0):
        for second in range(start, end):
            self.add(second + 1, e.Lag(ZERO + second, source, 500, worst, dropped=dropped))
        return self

    def finish(self, healed=60, end=80):
        self.add(0, e.Phase("zero")).add(healed, e.Phase("healed"))
        return self.add(end, e.Phase("end"))

    def record(self):
        return RunRecord(self.directory)

    def judged_by(self, check):
        return check.judge(self.record())

    def outcome(self, *checks, **more):
        return verdict.judge(self.directory, Scenario(zones=ZONES, checks=list(checks), **more))
