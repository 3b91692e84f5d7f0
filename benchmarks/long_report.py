"""Judging and drawing a generated record of eight hours, with 1000 cameras and 20 processes."""

from random import Random

from benchmarks.report import figure
from benchmarks.support import CAMRIG, scratch, timed
from camrig import Scenario
from camrig.bench import scenario_file
from camrig.emulator import events as e
from camrig.emulator.layout import lay_out
from camrig.emulator.record import Recorder
from camrig.emulator.targets import Targets

ZERO, SECONDS = 1000.0, 8 * 3600


def scenario():
    run = {f"service-{n}": {"command": "true", "restart": "always"} for n in range(5)}
    zones = {
        f"zone-{n}": {
            "cameras": {f"camera{n}": {"count": 250}},
            "hosts": {f"host{n}": {"run": run}},
        }
        for n in range(4)
    }
    checks = [{"check": name} for name in ("cameras-watched", "running", "resources")]
    return Scenario.model_validate({"zones": zones, "checks": checks}).soaked(SECONDS)


def generate(directory):
    soak, record, random = scenario(), Recorder(directory), Random(0)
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
    for second in range(SECONDS + 30):
        at = ZERO + second
        for n, host in enumerate(plan.hosts):
            mask = f"{(2**250 - 1) << 250 * n:x}"
            for since in (at, at + 0.5):
                record(e.Taking(since, host.address, mask, at=since + 0.5))
        for process in targets.camera_of:
            record(e.Usage(process, second / 10, random.randrange(50, 90) * 10**6, 9, 2, 0, at=at))
        record(e.Lag(at - 1, "farm", 15000, random.random() / 100, {1: 40, 2: 3}, at=at))
    record(e.Phase("healed", at=ZERO + SECONDS))
    record(e.Phase("end", at=ZERO + SECONDS + 30))


def main():
    with scratch() as directory:
        generate(directory)
        figure("events.jsonl, 8 hours", (directory / "events.jsonl").stat().st_size / 1e6, "MB")
        figure("camrig report", timed(CAMRIG, "report", directory), "s", at_most=30)
        figure("report.html", (directory / "report.html").stat().st_size / 1e6, "MB", at_most=10)


if __name__ == "__main__":
    main()
