"""Swank's CPU and memory with a thousand cameras, its answers to spotters, and `motion` beside it.

Name some of CASES to run only those.
"""

import json
import sys
import time
from collections import Counter
from contextlib import suppress

import av
import psutil

from benchmarks.report import figure
from benchmarks.support import rig_of, run_parts, scratch
from benchmarks.swank_scenes import backdrop, film
from camrig.bench.faults import Intruder, Stall
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.footage import prepare
from camrig.firmware_stubs.video import Footage, Video
from camrig.system.swank.client import Login, sign

SECRET = {"CAMRIG_SWANK_SECRET": "benchmark"}
SERVE = 'exec camrig system swank serve --cameras "$CAMRIG_CAMERAS" --data data'
VARIABLE = {"bitrate": "320kbit", "vbr": True}
MEASURED = 20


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


def cost(rig, count, warm_up=8, looks=5):
    """Milliseconds of CPU for a camera's 10 s, and megabytes in all.

    A figure of Swank's counts only if it kept up with that many `looks` in those 10 s.
    """
    rig.inject(Intruder("camera-*", share="2%"))
    time.sleep(warm_up)
    those = processes(rig)
    counts, counted = chunks(rig) if looks else Counter(), time.monotonic()
    before = [sum(one.cpu_times()[:2]) for one in those]
    time.sleep(MEASURED)
    used = [sum(one.cpu_times()[:2]) - start for one, start in zip(those, before, strict=True)]
    shares = [seconds * 1e4 / MEASURED / count for seconds in used]
    print(*(f"{one.name()} {ms:.2f}" for one, ms in zip(those, shares, strict=True)), sep=", ")
    if looks:
        counts = chunks(rig) - counts
        due = count * looks * (time.monotonic() - counted) / 10
        done = 100 * (counts["judged"] + counts["spared"]) / due
        name = f"  {counts['judged']} chunks judged and {counts['spared']} spared, of those due"
        figure(name, done, "%", at_least=98)
        figure("  shed", counts["shed"], at_most=0)
    return sum(shares), memory(those)


def memory(those):
    return sum(one.memory_full_info().pss for one in those) / 1e6


def status(rig):
    """What the operator's page shows."""
    key = sign(SECRET["CAMRIG_SWANK_SECRET"], Login("olga", operator=True))
    with rig.host("server").connect("localhost", 8080) as sock, sock.makefile("rb") as answer:
        sock.sendall(f"GET /api/status HTTP/1.0\r\nAuthorization: Bearer {key}\r\n\r\n".encode())
        return json.loads(answer.read().partition(b"\r\n\r\n")[2])


def chunks(rig):
    cameras = status(rig)["cameras"]
    names = "judged", "spared", "shed"
    return Counter({name: sum(one[name] for one in cameras) for name in names})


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
        used, size = cost(rig, 1000)
        figure("noisy, constant bitrate: a camera's 10 s", used, "ms", at_most=13)
        figure(f"  over bare key-frame decoding ({bare:.1f} ms)", used - bare, "ms", at_most=3)
        figure("  memory", size, "MB", at_most=1000)
        crowd = rig.host("server").run(
            f'CAMRIG_SWANK_SECRET=benchmark python3 "{__file__.replace(".py", "_crowd.py")}"',
            check=True,
        )
        p99, votes = map(float, crowd.stdout.split())
        figure(f"  2000 spotters, {votes:.0f} votes: answers at p99", p99, "ms", at_most=100)
    return used


def variable():
    with rig_of(swank(1000, VARIABLE)) as rig:
        figure("noisy, variable bitrate: a camera's 10 s", cost(rig, 1000)[0], "ms")


def still():
    """A yard with no noise at all: a single picture."""
    with scratch() as directory:
        picture = backdrop(1, grain=5).clip(0, 255).astype("u1")
        av.VideoFrame.from_ndarray(picture, format="gray").save(directory / "still.png")
        with rig_of(swank(1000, VARIABLE, footage=str(directory / "still.png"))) as rig:
            used = cost(rig, 1000, warm_up=35)[0]
    figure("no noise, variable bitrate: a camera's 10 s", used, "ms", at_most=6)


def quiet():
    """Half a grey level of noise. Two cores do not keep up with a thousand of these."""
    with scratch() as directory:
        film(directory / "quiet.mp4", 1, noisy=False, seconds=12, visits=0, grain=5)
        with rig_of(swank(300, VARIABLE, footage=str(directory / "quiet.mp4"))) as rig:
            used = cost(rig, 300, warm_up=12)[0]
    figure("faint noise, variable bitrate, 300 cameras: a camera's 10 s", used, "ms", at_most=6)


def overload():
    """A picture a second from these GOPs takes P-frames too, and so several times two cores."""
    with rig_of(swank(1000, {"bitrate": "320kbit"}, "--interval 1s")) as rig:
        time.sleep(10)
        those, before, largest = processes(rig), status(rig)["cameras"], 0
        for _ in range(30):
            time.sleep(1)
            largest = max(largest, memory(those))
        after = status(rig)["cameras"]
        judged, shed = (
            [new[name] - old[name] for old, new in zip(before, after, strict=True)]
            for name in ("judged", "shed")
        )
        figure("overload: chunks for each one judged", 1 + sum(shed) / sum(judged), at_least=3)
        figure("  memory, at most", largest, "MB", at_most=1000)
        name = f"  fewest judged of one camera (mean {sum(judged) / 1000:.1f}, most {max(judged)})"
        figure(name, min(judged), at_least=1)
        figure("  connections lost", sum(one["failures"] for one in after), at_most=0)
        rig.inject(Stall("camera-*", share="90%"))
        eased = time.monotonic()
        while status(rig)["admitted_ratio"] < 1 and time.monotonic() < eased + 30:
            time.sleep(0.5)
        figure(
            "  sheds no more, after 900 cameras stall", time.monotonic() - eased, "s", at_most=29
        )
        figure("  processes replaced", len(set(those) - set(processes(rig))), at_most=0)


def mjpeg():
    video, count = {"codec": "mjpeg", "bitrate": "3mbit"}, 300
    sink = 'exec python3 "$CAMRIG_SCENARIO_DIR/sink.py"'
    with rig_of(site(count, video, sink, {"log": "reading"})) as rig:
        reading = cost(rig, count, warm_up=1, looks=0)[0]
    with rig_of(swank(count, video, "--interval 1s")) as rig:
        beyond = cost(rig, count, warm_up=2, looks=10)[0] - reading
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
        used = cost(rig, count, warm_up=2, looks=0)[0]
    figure("motion: a camera's 10 s", used, "ms")
    return used


CASES = [noisy, motion, variable, still, quiet, mjpeg, overload]


def main():
    results = {}

    def call(case):
        results[case] = case()
        if case is motion and noisy in results:
            figure("motion over Swank", results[motion] / results[noisy], "times", at_least=10)

    run_parts(CASES, sys.argv[1:], call)


if __name__ == "__main__":
    main()
