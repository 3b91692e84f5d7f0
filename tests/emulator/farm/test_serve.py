"""A real farm process, with real sockets and real players."""

import io
import select
import signal
import socket
import subprocess
import time
from contextlib import closing

import av
import pytest

from camrig.emulator.effects import HoldFrames, ShowIntruder, ShutDown
from camrig.emulator.events import FramesDropped, IntruderShown, Lag, Taking
from camrig.emulator.farm.camera import MOST_CLIENTS
from camrig.firmware_stubs import stamps
from camrig.firmware_stubs.clip import Clip
from tests.emulator.farm.harness import FIRST_NUMBER, HOST, STRANGER, Farm, read_all, read_head
from tests.firmware_stubs.media import H264, MJPEG, assert_continuous, cached, changed, decode
from tests.support import require, wait_until

FIRST_CAMERA = 1 << FIRST_NUMBER


@pytest.fixture
def farm(tmp_path_factory):
    with closing(Farm([cached(tmp_path_factory, video) for video in (H264, MJPEG)])) as farm:
        yield farm


def takings(farm, count, client=HOST):
    """The masks of the next intervals that start after now."""
    now = time.monotonic()

    def masks():
        return [int(e.cameras, 16) for e in farm.events(Taking, now) if e.client == client]

    wait_until(lambda: len(masks()) >= count, what="Taking events")
    return masks()[:count]


def waiting(sock):
    """All that has arrived and is unread."""
    return sock.recv(1 << 22) if select.select([sock], [], [], 0)[0] else b""


def ever_credited(farm):
    return any(int(event.cameras, 16) for event in farm.events(Taking))


def snapshot(farm):
    return decode("mjpeg", [read_all(farm.get("/snapshot.jpg")).partition(b"\r\n\r\n")[2]])[0]


@pytest.mark.parametrize("video", [H264, MJPEG], ids=lambda video: video.codec)
def test_ffmpeg_plays_the_stream_with_no_flags(video, tmp_path_factory):
    require("nsenter")
    with closing(Farm([cached(tmp_path_factory, video)])) as farm:
        play = f"-nostdin -v warning -i http://{HOST}/video -frames 12 -f framecrc -"
        command = [*farm.beside_first_camera(), require("ffmpeg"), *play.split()]
        result = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    assert result.stderr == ""
    assert "160x90" in result.stdout
    assert sum(line.startswith("0,") for line in result.stdout.splitlines()) == 12


def test_frames_come_no_faster_than_real_time_even_to_a_half_closed_client(farm):
    began = time.monotonic()
    sock = farm.get("/video", camera=1)
    sock.shutdown(socket.SHUT_WR)
    assert b"multipart/x-mixed-replace; boundary=" in read_head(sock)
    body = b""
    while body.count(b"Content-Length") < 8:
        more = sock.recv(65536)
        assert more
        body += more
    assert time.monotonic() - began >= 7 / MJPEG.fps


def test_head_and_refusals_close_the_connection_and_take_nothing(farm):
    for request, status, end in [
        (b"HEAD /video HTTP/1.0\r\n\r\n", b"200", b"video/mp2t\r\n\r\n"),
        (b"HEAD /snapshot.jpg HTTP/1.0\r\n\r\n", b"200", b"\r\n\r\n"),
        (b"GET /" + b"x" * 20_000, b"431", b"Large\n"),
    ]:
        (sock := farm.connect()).sendall(request)
        reply = read_all(sock)
        assert (reply.split()[1], reply[-len(end) :]) == (status, end)
    read_head(farm.get("/video"))
    takings(farm, 1)
    assert not ever_credited(farm)


def test_a_camera_limits_its_clients_and_frees_their_places(farm):
    idle = [farm.connect() for _ in range(MOST_CLIENTS)]
    assert farm.connect().recv(1) == b""
    assert read_head(farm.get("/video", camera=1)).startswith(b"HTTP/1.1 200")
    idle[0].shutdown(socket.SHUT_WR)
    read_all(idle[0])
    assert read_head(farm.get("/video")).startswith(b"HTTP/1.1 200")


def test_a_slow_client_loses_whole_frames_and_a_silent_one_times_out(farm, tmp_path_factory):
    silent, slow = farm.connect(), farm.get("/video", buffer=2048)
    read_head(slow)
    dropped = wait_until(lambda: farm.events(FramesDropped), 20, "dropped frames")
    assert set(dropped[0].frames) == {"cam-0"}
    stream = b""
    while len(stream) < 80_000:
        stream += slow.recv(65536)
    assert_continuous(stream)
    with av.open(io.BytesIO(stream)) as container:
        frames = [(p.pts, p.is_keyframe, bytes(p)) for p in container.demux() if p.size][:-1]
    clip = Clip(cached(tmp_path_factory, H264))
    whole = {stamps.insert(clip.frame(n), "h264") for n in range(clip.length)}
    assert {it.replace(stamps.write(stamps.read(it)), stamps.BLANK) for _, _, it in frames} <= whole
    gaps = [n for n in range(1, len(frames)) if frames[n][0] - frames[n - 1][0] != 9000]
    assert gaps
    assert all(frames[n][1] for n in gaps)
    assert read_all(silent).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6], ids=["ipv4", "dual-stack"])
def test_taking_follows_what_the_program_reads(farm, family):
    sock = farm.get("/video", family=family)
    read_head(sock)
    takings(farm, 1)
    assert not ever_credited(farm)
    assert waiting(sock)
    wait_until(lambda: ever_credited(farm), what="the read to be seen")
    assert {int(event.cameras, 16) for event in farm.events(Taking)} == {0, FIRST_CAMERA}
    assert takings(farm, 1) == [0]


def test_a_client_on_no_known_host_is_judged_by_acknowledgements(farm):
    farm.get("/video", source=STRANGER)
    assert FIRST_CAMERA in takings(farm, 2, STRANGER)


def test_a_snapshot_counts_as_taken_only_once_it_is_read(farm):
    unread, discarded = farm.get("/snapshot.jpg"), farm.get("/snapshot.jpg")
    unread.shutdown(socket.SHUT_WR)
    read_head(discarded)
    discarded.close()
    read_head(farm.get("/video"))
    takings(farm, 1)
    assert not ever_credited(farm)
    assert read_all(unread).endswith(b"\xff\xd9")
    wait_until(lambda: ever_credited(farm), what="the snapshot to count")


def test_an_intruder_is_announced_and_is_in_the_snapshot_until_released(farm):
    quiet = snapshot(farm)
    farm.set(ShowIntruder)
    assert wait_until(lambda: farm.events(IntruderShown))[0].cameras == ["cam-0"]
    assert changed(quiet, snapshot(farm)) > 0.015
    farm.set()
    wait_until(lambda: changed(quiet, snapshot(farm)) < 0.001, what="the intruder to leave")


def test_held_frames_leave_connections_open_and_silent(farm):
    old = farm.get("/video")
    read_head(old)
    old.recv(1)
    farm.set(HoldFrames)
    waiting(old)
    new, picture = farm.get("/video"), farm.get("/snapshot.jpg")
    read_head(new)
    assert takings(farm, 1) == [0]
    assert select.select([old, new, picture], [], [], 0)[0] == []
    farm.set()
    key_frame_tables = b"\x47\x40\x00"
    assert old.recv(3) == new.recv(3) == key_frame_tables
    assert read_all(picture).endswith(b"\xff\xd9")


def test_a_shut_down_camera_forgets_its_clients_without_telling_them(farm):
    old, neighbour = farm.get("/video"), farm.get("/video", camera=1)
    read_head(old)
    farm.set(HoldFrames)
    waiting(old)  # now, or its acknowledgement would draw the reset
    takings(farm, 1)
    farm.set(ShutDown)
    with pytest.raises(ConnectionRefusedError):
        farm.connect()
    waiting(neighbour)
    assert neighbour.recv(1)
    farm.set()
    assert read_head(farm.get("/video")).startswith(b"HTTP/1.1 200")
    assert select.select([old], [], [], 0)[0] == []
    old.send(b"?")
    with pytest.raises(ConnectionResetError):
        old.recv(1)


@pytest.mark.parametrize("watched", [False, True])
def test_lag_shows_the_time_that_the_farm_was_stopped(farm, watched):
    if watched:
        read_head(farm.get("/video"))
    else:
        snapshot(farm)
    farm.process.send_signal(signal.SIGSTOP)
    time.sleep(0.6)  # the length of the fault, not a wait
    farm.process.send_signal(signal.SIGCONT)
    (lag, *_) = wait_until(lambda: [lag for lag in farm.events(Lag) if lag.worst > 0.4])
    assert lag.source == "farm"
    assert lag.count == sum(lag.late.values())
    assert (max(lag.late, default=0) > 400) == watched
