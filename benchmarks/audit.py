"""How fast the audit reads recordings, beside ffprobe listing the same packets."""

import shutil
import subprocess
import time
from itertools import cycle

from benchmarks.report import figure
from benchmarks.support import CAMRIG, scratch, timed
from camrig import Recordings, Rig, Scenario

SECONDS = 10
FORMATS = {
    "MP4": "-f mp4",
    "fragmented MP4": "-f mp4 -movflags frag_keyframe+empty_moov",
    "Matroska": "-f matroska",
    "MPEG-TS": "-f mpegts",
}


def record(directory):
    """A short run in which ffmpeg records a default camera, of 900 kbit/s, and one of MJPEG."""
    ffmpeg = "ffmpeg -v error -rtsp_transport tcp -i $CAMRIG_RTSP_URL -c copy"
    site = {
        "cameras": {"gate": {}, "door": {"video": {"codec": "mjpeg"}}},
        "hosts": {
            "nvr": {
                "run": {
                    "video": {"each": "gate-1", "command": f"{ffmpeg} gate-1.mkv"},
                    "pictures": {"each": "door-1", "command": f"{ffmpeg} %d.jpg"},
                }
            }
        },
    }
    scenario = Scenario(zones={"site": site}, duration=SECONDS + 2, checks=[Recordings()])
    with Rig(scenario, out=directory) as rig:
        rig.play()
        return rig.record()


def speed(run, **where):
    """Seconds of footage for each second that finding, reading and judging took."""
    check = Recordings(**where)
    began = time.monotonic()
    check.judge(run)
    took = time.monotonic() - began
    summaries = list(check.summaries(run))
    assert not any(each.problem or each.unstamped for each in summaries)
    return sum(s.stop - s.start for each in summaries for s in each.stretches) / 15 / took


def main():
    with scratch() as directory:
        run = record(directory / "run")
        source = run.directory / "hosts/nvr/gate-1.mkv"
        for name, options in FORMATS.items():
            for length, copies in ((SECONDS, 100), (60 * SECONDS, 1)):
                (folder := directory / "files").mkdir()
                loop = f"ffmpeg -v error -stream_loop -1 -i {source} -t {length} -c copy"
                subprocess.run([*f"{loop} {options}".split(), folder / "0"], check=True)
                for number in range(1, copies):
                    (folder / str(number)).hardlink_to(folder / "0")
                times = speed(run, dir=folder, files="*")
                figure(f"audit, {name}, files of {length} s", times, "x real", at_least=1000)
                if copies == 1:
                    listing = "ffprobe -v error -show_entries packet=size -of csv"
                    peer = length / timed(*listing.split(), folder / "0")
                    figure("  ffprobe, which lists the packets and no stamps", peer, "x real")
                shutil.rmtree(folder)
        folder.mkdir()
        pictures = list(run.directory.glob("hosts/nvr/*.jpg"))
        for number, picture in zip(range(60 * SECONDS * 15), cycle(pictures), strict=False):
            shutil.copy(picture, folder / f"door-1-{number}.jpg")
        name = f"audit, a JPEG of {pictures[0].stat().st_size // 1000} kB for each frame, for 600 s"
        figure(name, speed(run, dir=folder), "x real", at_least=1000)
        figure("camrig check, on that run", timed(CAMRIG, "check", run.directory), "s")


if __name__ == "__main__":
    main()
