"""The audit's memory and disk over a generated soak of eight hours with 1000 cameras."""

import os
import time

import psutil

from benchmarks import long_report
from benchmarks.report import figure
from benchmarks.support import scratch
from camrig import Recordings
from camrig.bench.audit.archive import Archive
from camrig.bench.audit.files import Filing
from camrig.bench.audit.summary import Stretch, Summary
from camrig.emulator import events as e
from camrig.emulator.record import Recorder, RunRecord

SECONDS, FPS, SEGMENT, FLUSH = 8 * 3600, 15, 60, 600


def memory():
    return psutil.Process().memory_info().rss / 1e6


def follow(nodes, cameras, path):
    """Every camera closes a file each minute, and retention deletes them all."""
    path.parent.mkdir()
    with open(path, "ab") as output:
        archive = Archive(output, Filing(nodes))
        for at in range(0, SECONDS + SEGMENT, SEGMENT):
            for number, camera in enumerate(cameras):
                name = f"{camera}/{at}.mp4"
                stretch = Stretch(0, 1, number, "main", FPS * at, FPS * (at + SEGMENT))
                archive.add(f"{path.parent}/{name}", at, Summary(name, [stretch]))
            if not at % FLUSH:
                archive.flush()
            if at == 3600:
                early = memory()
        figure("following: memory grown from hour 1 to hour 8", memory() - early, "MB", at_most=1)
        archive.close()
    figure("its summaries on disk", os.path.getsize(path) / 1e6, "MB")


def main():
    with scratch() as directory:
        long_report.generate(directory, SECONDS)
        run, check = RunRecord(directory), Recordings()
        cameras = run.targets.cameras(["*"])
        timelines = [e.Timeline(c, n, "main", run.zero, FPS, 30) for n, c in enumerate(cameras)]
        Recorder(directory)(e.Filming(1, 0, timelines, at=run.zero - 1))
        run.refresh()
        follow(run.rig.nodes, cameras, check._archive(run))
        began = time.monotonic()
        result = check.judge(run)
        assert result.verdict == "pass", result
        figure("judging them at the end", time.monotonic() - began, "s")


if __name__ == "__main__":
    main()
