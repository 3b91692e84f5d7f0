"""Swank's CPU and memory with a thousand cameras, its answers to spotters, and `motion` beside it.

Name some of CASES to run only those.
"""

import sys
import time
from collections import Counter
from contextlib import suppress

import av
import psutil

from benchmarks.report import figure
from benchmarks.support import rig_of, scratch, settle
from benchmarks.swank_scenes import film
from camrig.bench.faults import Intruder
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.footage import prepare
from camrig.firmware_stubs.video import Footage, Video

SECRET = {"CAMRIG_SWANK_SECRET": "benchmark"}
SERVE = 'exec camrig system swank serve --cameras "$CAMRIG_CAMERAS" --data data'
MEASURED = 10


def site(count, video, command, ready=None, **camera):
    program = {"command": command, "env": SECRET} | ({"ready": ready} if ready else {})
    server = {"nic": {"rate": "1gbit", "buffer": "8MB"}, "run": {"program": program}}
    cameras = {"camera": {"count": count, "video": video, **camera}}
    return {"zones": {"site": {"cameras": cameras, "hosts": {"server": server}}}}


def swank(count, video, options="", **camera):
    return site(count, video, f"{SERVE} {options}", {"log": "serving spotters"}, **camera)


def processes(rig):
    """Those that run in the server's directory."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * process.cwd().endswith("hosts/server")
    assert found
    return found


def cost(rig, count, warm_up=7, of_swank=True):
    """Milliseconds of CPU for a camera's 10 s, and megabytes in all."""
    rig.inject(Intruder("camera-*", share="2%"))
    time.sleep(warm_up)
    those = processes(rig)
    counts = chunks(rig) if of_swank else Counter()
    before = [sum(one.cpu_times()[:2]) for one in those]
    time.sleep(MEASURED)
    used = [sum(one.cpu_times()[:2]) - start for one, start in zip(those, before, strict=True)]
    shares = [seconds * 1e4 / MEASURED / count for seconds in used]
    print(*(f"{one.name()} {ms:.2f}" for one, ms in zip(those, shares, strict=True)), sep=", ")
    if of_swank:  # a figure counts only if nothing was shed for it
        counts = chunks(rig) - counts
        figure(
            f"  with {counts['judged']} chunks judged and {counts['spared']} spared, shed",
            counts["shed"],
            at_most=0,
        )
    return sum(shares), sum(one.memory_full_info().pss for one in those) / 1e6


def chunks(rig):
    read = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8080/metrics').read().decode())"
    lines = rig.host("server").run(f'python3 -c "{read}"').stdout.splitlines()
    values = dict(line.split() for line in lines if line.startswith("swank_"))
    names = "judged", "spared", "shed"
    return Counter({name: int(float(values[f"swank_chunks_{name}_total"])) for name in names})


def bare_decoding():
    """Milliseconds for the five key frames in 10 s."""
    clip = Clip(*prepare([Footage(Video("h264", 640, 360, 15, 320_000, 30))]))
    keys = [bytes(clip.frame(n)) for n in range(0, clip.length, clip.gop)] * 50
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    began = time.process_time()
    for key in keys:
        decoder.decode(av.Packet(key))
    return (time.process_time() - began) / len(keys) * 5000


def noisy():
    bare = bare_decoding()
    with rig_of(swank(1000, {"bitrate": "320kbit"})) as rig:
        used, memory = cost(rig, 1000)
        figure("noisy, constant bitrate: a camera's 10 s", used, "ms", at_most=13)
        figure(f"  over bare key-frame decoding ({bare:.1f} ms)", used - bare, "ms", at_most=3)
        figure("  memory", memory, "MB", at_most=1000)
        crowd = rig.host("server").run(
            f'CAMRIG_SWANK_SECRET=benchmark python3 "{__file__.replace(".py", "_crowd.py")}"'
        )
        p99, votes = map(float, crowd.stdout.split())
        figure(f"  2000 spotters, {votes:.0f} votes: answers at p99", p99, "ms", at_most=100)
    return used


def variable():
    with rig_of(swank(1000, {"bitrate": "320kbit", "vbr": True})) as rig:
        figure("noisy, variable bitrate: a camera's 10 s", cost(rig, 1000)[0], "ms", at_most=6)


def quiet():
    with scratch() as directory:
        film(directory / "quiet.mp4", 1, noisy=False, seconds=12, visits=0, grain=5)
        video, footage = {"bitrate": "320kbit", "vbr": True}, str(directory / "quiet.mp4")
        with rig_of(swank(1000, video, footage=footage)) as rig:
            used = cost(rig, 1000, warm_up=12)[0]
            figure("quiet, variable bitrate: a camera's 10 s", used, "ms", at_most=6)


def mjpeg():
    video, count = {"codec": "mjpeg", "bitrate": "3mbit"}, 300
    sink = 'exec python3 "$CAMRIG_SCENARIO_DIR/sink.py"'
    with rig_of(site(count, video, sink, {"log": "reading"})) as rig:
        reading = cost(rig, count, warm_up=1, of_swank=False)[0]
    with rig_of(swank(count, video, "--interval 1.5s")) as rig:  # it reads once a second
        beyond = cost(rig, count, warm_up=2)[0] - reading
        figure(
            f"MJPEG, a picture a second, beyond reading ({reading:.1f} ms)", beyond, "ms", at_most=4
        )


def motion():
    count = 10
    configure = (
        'tail -n +2 "$CAMRIG_CAMERAS" | while IFS=, read name zone address rest; do '
        'printf "netcam_url rtsp://$address/main\\n" > $name.conf; echo "camera $name.conf"; done'
    )
    settings = "width 640\\nheight 360\\nframerate 15\\nmovie_output off\\nwebcontrol_port 0\\n"
    command = f'(printf "{settings}"; {configure}) > all; exec motion -n -c all'
    with rig_of(site(count, {"bitrate": "320kbit"}, command)) as rig:
        used = cost(rig, count, warm_up=2, of_swank=False)[0]
    figure("motion: a camera's 10 s", used, "ms")
    return used


CASES = [noisy, variable, quiet, mjpeg, motion]


def main(names=()):
    results = {}
    for case in CASES:
        if not names or case.__name__ in names:
            settle(3 if names else 15)
            results[case] = case()
    if noisy in results and motion in results:
        figure("motion over Swank", results[motion] / results[noisy], "times", at_least=10)


if __name__ == "__main__":
    main(sys.argv[1:])
