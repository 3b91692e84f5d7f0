"""1000 cameras streaming to one gigabit NIC: the emulator's cost, punctuality and shaping."""

import time
from collections import Counter

from benchmarks.report import figure
from benchmarks.support import rig_of, settle
from camrig.emulator.events import FramesDropped, Lag, Usage

WARM_UP, MEASURED = 3, 8


def scenario(bitrate):
    sink = {"command": 'python3 "$CAMRIG_SCENARIO_DIR/sink.py"', "ready": {"log": "reading"}}
    server = {"nic": {"rate": "1gbit", "buffer": "8MB"}, "run": {"sink": sink}}
    cameras = {"camera": {"count": 1000, "video": {"bitrate": bitrate}}}
    return {"zones": {"site": {"cameras": cameras, "hosts": {"server": server}}}}


def received(rig):
    counter = rig.host("server").run("cat /sys/class/net/eth0/statistics/rx_bytes").stdout
    return time.monotonic(), int(counter)


def measure(rig):
    """The period measured, and the Mbit/s that passed the server's NIC in it."""
    time.sleep(WARM_UP)
    start, before = received(rig)
    time.sleep(MEASURED)
    end, after = received(rig)
    return start, end, (after - before) * 8 / (end - start) / 1e6


def usage(run, start, end):
    """By process: the share of a core, and the most resident megabytes."""
    samples = {}
    for event in run.events(Usage):
        if start <= event.at <= end:
            samples.setdefault(event.process, []).append(event)
    return {
        name: (
            (its[-1].cpu - its[0].cpu) / (its[-1].at - its[0].at),
            max(e.memory for e in its) / 1e6,
        )
        for name, its in samples.items()
    }


def lateness(run, source, start, end, share=0.99):
    """Milliseconds, rounded up."""
    reports = [e for e in run.events(Lag) if e.source == source and start <= e.at <= end]
    late = sum((Counter(report.late) for report in reports), Counter())
    allowed = (1 - share) * sum(report.count for report in reports)
    for milliseconds in sorted(late, reverse=True):
        allowed -= late[milliseconds]
        if allowed < 0:
            return milliseconds + 1
    return 1


def cost(rig, start, end, cores=None, megabytes=None, late=None):
    """Prints what the emulator took, beside those targets, and returns the cores."""
    run = rig.record()
    own = [used for name, used in usage(run, start, end).items() if name.startswith("(rig)")]
    cpu, memory = map(sum, zip(*own, strict=True))
    dropped = (it.frames.values() for it in run.events(FramesDropped) if start <= it.at <= end)
    figure("  the rig's processes", cpu, "cores", at_most=cores)
    figure("  resident", memory, "MB", at_most=megabytes)
    figure("  frames late, p99", lateness(run, "farm", start, end), "ms", at_most=late)
    figure("  frames dropped", sum(map(sum, dropped)))
    return cpu


def main():
    settle()
    with rig_of(scenario("865kbit")) as rig:  # MPEG-TS brings it to 900
        start, end, rate = measure(rig)
        figure("1000 cameras stream", rate, "Mbit/s", at_least=900)
        cost(rig, start, end, cores=0.5, megabytes=300, late=20)
    settle()
    with rig_of(scenario("1200kbit")) as rig:
        rate = measure(rig)[2]
    figure("offered 1.2 Gbit/s, the NIC passes", rate, "Mbit/s", at_least=930, at_most=1000)


if __name__ == "__main__":
    main()
