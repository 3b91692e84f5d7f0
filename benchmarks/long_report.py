"""Judging and drawing generated records of up to 8 hours, with 1000 cameras and 20 processes."""

import sys
from random import Random

from benchmarks.report import figure
from benchmarks.support import scratch, timed
from camrig import Scenario
from camrig.bench import scenario_file
from camrig.emulator import events as e
from camrig.emulator.layout import lay_out
from camrig.emulator.record import Recorder
from camrig.emulator.targets import Targets

ZERO = 1000.0
# `camrig` in a process that leaves its peak memory in a file. A child's rusage would start at ours.
MEASURED = """
import atexit, pathlib, sys
from camrig.cli import main
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: pathlib.Path(sys.argv[-1], "status").write_text(status.read_text()))
main()
"""


def scenario(seconds):
    run = {f"service-{n}": {"command": "true", "restart": "always"} for n in range(5)}
    zones = {
        f"zone-{n}": {
            "cameras": {f"camera{n}": {"count": 250}},
            "hosts": {f"host{n}": {"run": run}},
        }
        for n in range(4)
    }
    checks = [{"check": name} for name in ("cameras-watched", "running", "resources")]
    return Scenario.model_validate({"zones": zones, "checks": checks}).soaked(seconds)


def generate(directory, seconds):
    soak, record, random = scenario(seconds), Recorder(directory), Random(0)
    scenario_file.save(soak, directory)
    plan = lay_out(soak)
    targets = Targets.of(plan)
    record(
        e.RigBegan(e.FORMAT, 1.8e9, list(targets.entries.values()), targets.camera_of, at=ZERO - 1)
    )
    for process in targets.camera_of:
        record(e.ProcessStarted(process, 2, at=ZERO - 1))
    record(e.Phase("zero", at=ZERO))
    for number, (at, request) in enumerate(soak.schedule(targets)):
        at += ZERO
        record(e.FaultBegan(number, request.fault, request.label, request.effects, at=at))
        record(e.FaultProved(number, list(range(len(request.effects))), "generated", at=at))
        record(e.FaultEnded(number, at=at + (request.duration or 0)))
    for second in range(seconds + 30):
        at = ZERO + second
        for n, host in enumerate(plan.hosts):
            mask = f"{(2**250 - 1) << 250 * n:x}"
            record(e.Traffic(host.name, second * 10**7, second * 10**5, at=at))
            for since in (at, at + 0.5):
                record(e.Taking(since, host.address, mask, at=since + 0.5))
        for process in targets.camera_of:
            record(e.Usage(process, second / 10, random.randrange(50, 90) * 10**6, 9, 2, 0, at=at))
        record(e.Lag(at - 1, "farm", 15000, random.random() / 100, {1: 40, 2: 3}, at=at))
    record(e.Phase("healed", at=ZERO + seconds))
    record(e.Phase("end", at=ZERO + seconds + 30))


def main():
    for hours in (1, 8):
        with scratch() as directory:
            generate(directory, hours * 3600)
            took = timed(sys.executable, "-c", MEASURED, "report", directory)
            peak = int((directory / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024
            record, page = ((directory / n).stat().st_size for n in ("events.jsonl", "report.html"))
            figure(f"{hours} h: events.jsonl", record / 1e6, "MB")
            figure(f"{hours} h: camrig report", took, "s", at_most=30)
            figure(f"{hours} h: its peak memory", peak / 1e6, "MB")
            figure(f"{hours} h: report.html", page / 1e6, "MB", at_most=10)


if __name__ == "__main__":
    main()
