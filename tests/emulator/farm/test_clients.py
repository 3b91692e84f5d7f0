"""Clients that we did not write decide what works."""

import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product
from pathlib import Path
from urllib.parse import quote

import av
import pytest

from camrig.bench.faults import Intruder
from camrig.firmware_stubs import stamps
from tests.emulator.farm import wire
from tests.emulator.farm.wire import PASSWORD, Client, call
from tests.support import CAMRIG, require, wait_until

CLIENTS = [sys.executable, "-P", Path(__file__).with_name("clients.py")]
CODECS = {"h264": "aac", "h265": "g711", "mjpeg": "g711a"}
CASES = list(product(CODECS, ("tcp", "udp")))
# FFmpeg leaves the first H.264 or H.265 packet of any RTSP stream untimed. MediaMTX draws the same
# warning whenever its first frame is a key frame.
UNTIMED = re.compile(r".*Timestamps are unset in a packet for stream 0.*\n")
FRAMES = 66  # the footage loops after 20


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    footage = tmp_path_factory.mktemp("footage") / "short.avi"
    make = ["-v", "error", "-f", "lavfi", "-i", "testsrc2=s=161x97:r=10:d=0.8,noise=alls=20:allf=t"]
    subprocess.run([require("ffmpeg"), *make, "-q", "2", footage], check=True)
    groups = {
        codec: {
            "video": wire.VIDEO | {"codec": codec, "bitrate": "250kbit"},
            "footage": footage,
            "audio": audio,
            "password": PASSWORD,
        }
        for codec, audio in CODECS.items()
    }
    groups["hik"] = groups["h264"] | {"model": "hikvision"}
    groups["sha"] = groups["h264"] | {"auth": "digest-sha256"}
    groups["open"] = groups["h264"] | {"password": None, "count": 20}
    with wire.rig_of(groups, tmp_path_factory) as rig:
        yield rig


def play_all(rig, command):
    """Every codec over every transport, side by side. Yields each one's name and result."""

    def play(case):
        url = rig.camera(f"{case[0]}-1").rtsp_url
        return rig.host("box").run(command(url, *case), timeout=90)

    with ThreadPoolExecutor(len(CASES)) as pool:
        for case, result in zip(CASES, pool.map(play, CASES), strict=True):
            assert (result.returncode, UNTIMED.sub("", result.stderr, 1)) == (0, ""), case
            yield "-".join(case), result.stdout


def test_ffmpeg_decodes_and_copies_with_the_stamps(rig):
    def command(url, codec, transport):
        source = [require("ffmpeg"), "-v", "warning", "-rtsp_transport", transport, "-i", url]
        frames = ["-frames:v", FRAMES]
        return [
            *source,
            *frames,
            "-f",
            "null",
            "-",
            *frames,
            "-c",
            "copy",
            f"{codec}-{transport}.mkv",
        ]

    for name, _ in play_all(rig, command):
        with av.open(rig.host("box").directory / f"{name}.mkv") as copy:
            assert len(copy.streams.audio) == 1
            serials = [stamps.read(it).serial for it in copy.demux(video=0) if it.size]
        assert serials == list(range(serials[0], serials[0] + FRAMES))


def test_gstreamer(rig):
    box, processes = rig.host("box"), {}
    # Its first run on a machine lists the plugins, and warns of those that lack their hardware.
    box.run([require("gst-inspect-1.0"), "rtspsrc"], check=True)
    for codec, transport in CASES:
        name, url = f"gst-{codec}-{transport}", rig.camera(f"{codec}-1").rtsp_url
        pipeline = (
            f"rtspsrc name=camera location={url} protocols={transport} "
            # By default it times a stream by when it got round to reading it, and steps the clock
            # to make up for that at a sender report. That would measure the machine's load.
            "buffer-mode=none max-ts-offset-adjustment=1000000 "
            f"camera. ! application/x-rtp,media=audio ! decodebin ! filesink location={name}.pcm "
            "camera. ! application/x-rtp,media=video ! decodebin ! checksumsink"
        )
        debug = "GST_DEBUG=*decoder:2,jpegdec:2,*depay*:2,*parse*:2,libav:2"
        command = ["env", debug, require("gst-launch-1.0"), "-q", *pipeline.split()]
        processes[name] = box.start(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    # They are killed, since rtspsrc's own shut-down cancels its last requests if it is slow.
    for name, process in processes.items():
        with process.stdout as output:
            for _ in range(FRAMES):
                assert re.fullmatch(rb"[0-9:.]+ [0-9a-f]{40}\n", output.readline()), name
            sound = box.directory / f"{name}.pcm"
            wait_until(lambda: sound.stat().st_size, 30, sound.name)  # noqa: B023
            process.kill()


def test_pyav(rig):
    def command(url, codec, transport):
        return [*CLIENTS, "pyav", url, transport, FRAMES]

    for name, output in play_all(rig, command):
        played = json.loads(output)
        assert played["log"] == [], name
        times = played["times"][1:]  # see UNTIMED
        assert {round(b - a, 3) for a, b in pairwise(times)} == {0.1}, name


def test_opencv(rig):
    def command(url, codec, transport):
        return [*CLIENTS, "opencv", url, transport, FRAMES]

    for name, output in play_all(rig, command):
        # OpenCV's colour conversion says this of any JPEG.
        output = re.sub(".*deprecated pixel format.*", "", output)
        assert output.strip() == json.dumps([[96, 160, 3]] * FRAMES), f"{name}: {output[:500]}"


def test_motion(rig):
    box, processes = rig.host("box"), {}
    for codec, transport in CASES:
        directory = box.directory / f"motion-{codec}-{transport}"
        directory.mkdir()
        url = re.sub("//.*@", "//", rig.camera(f"{codec}-1").rtsp_url)
        (directory / "conf").write_text(
            f"netcam_url {url}\nnetcam_userpass admin:{quote(PASSWORD, safe='')}\n"
            f"netcam_params rtsp_transport={transport}\nwidth 160\nheight 96\nframerate 10\n"
            "emulate_motion on\npicture_output on\nmovie_output off\nlog_file log\nlog_level 5\n"
        )
        processes[directory] = box.start([require("motion"), "-n", "-c", "conf"], cwd=directory)
    for directory, process in processes.items():
        wait_until(lambda: len(list(directory.glob("*.jpg"))) > FRAMES, 60, directory.name)  # noqa: B023
        log = (directory / "log").read_text()
        process.send_signal(signal.SIGKILL)
        assert re.findall(r".*\[(?:WRN|ERR|CRT|ALR|EMG)\].*", log) == []


def test_curl_logs_in_with_sha256(rig):
    url = f"http://{rig.camera('sha-1').address}/snapshot.jpg"
    curl = [require("curl"), "-sf", "--digest", "-u", f"admin:{PASSWORD}", url]
    assert stamps.read(rig.host("box").run(curl, text=False).stdout).stream == "main"


def test_wsdiscovery_finds_every_camera(rig):
    for seconds in (2, 20):  # it listens for a fixed time, which a starved process may miss
        found = json.loads(rig.host("box").run([*CLIENTS, "discover", seconds], check=True).stdout)
        if len(found) == len(rig.plan.cameras):
            break
    assert found == sorted(f"http://{it.address}/onvif/device_service" for it in rig.plan.cameras)


def test_onvif_zeep_gets_the_streams_and_the_motion(rig):
    camera = rig.camera("hik-1")
    client = rig.host("box").start([*CLIENTS, "onvif", camera.address, PASSWORD], stdout=-1)
    lines = map(json.loads, client.stdout)
    assert next(lines) == {
        "maker": "HIKVISION",
        "mac": camera.mac,
        "widths": [160, 80],
        "streams": [f"rtsp://{camera.address}/Streaming/Channels/{n}" for n in (101, 102)],
        "snapshot": "ffd8",
    }
    assert next(lines) == ["Initialized", "false"]
    with rig.inject(Intruder("hik-1")):
        assert next(it for it in lines if it[0] == "Changed") == ["Changed", "true"]
    assert list(lines) == [["Changed", "false"], None]
    assert client.wait() == 0
    client.stdout.close()
    refused = rig.host("box").run([*CLIENTS, "onvif", camera.address, "wrong"])
    assert "not authorized" in refused.stderr


def test_tshark_finds_nothing_malformed(rig, tmp_path):
    pcap = tmp_path / "box.pcap"
    with subprocess.Popen([CAMRIG, "capture", "--rig", rig.name, "box", "-w", pcap]) as capture:
        try:
            wait_until(
                lambda: (
                    call(rig, "open-1", "GetProfiles")
                    and pcap.exists()
                    and pcap.stat().st_size > 1000
                ),
                30,
            )

            def command(url, codec, transport):
                source = ["-rtsp_transport", transport, "-i", url]
                return [require("ffmpeg"), "-v", "error", *source, "-t", "1", "-f", "null", "-"]

            list(play_all(rig, command))
            Client(rig, "open-1").play().video(5)
        finally:
            capture.terminate()

    def shown(condition, *options):
        command = [require("tshark"), "-r", pcap, "-Y", condition, *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert shown("_ws.malformed || _ws.expert.severity == error") == ""
    protocols = shown("rtp || rtcp || sdp || xml", "-T", "fields", "-e", "frame.protocols")
    for protocol in ("sdp", "rtcp", "udp:rtp", "rtsp:rtp", "jpeg", "xml"):
        assert f":{protocol}" in protocols
