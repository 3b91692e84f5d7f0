"""RTSP sessions in a real rig: sound ones, under camera faults, and from bad clients."""

import base64
import select
import time
from contextlib import suppress
from functools import partial
from itertools import pairwise

import pytest

from camrig.bench import faults
from camrig.emulator.events import Filming, Powered, Taking, Turns
from tests.emulator.farm import wire
from tests.emulator.farm.wire import MJPEG, PASSWORD, Client, get, wait_exercised
from tests.firmware_stubs.media import decode
from tests.support import wait_until

GROUPS = {
    "cam": {"count": 20},
    "jpeg": {"video": MJPEG},
    "basic": {"password": PASSWORD, "auth": "basic"},
    "digest": {"password": PASSWORD},
    "aac": {"audio": "aac"},
}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with wire.rig_of(GROUPS, tmp_path_factory) as rig:
        yield rig


@pytest.fixture
def camera(rig, numbers=iter(range(1, 21))):  # noqa: B008
    """One that no other test has used."""
    return f"cam-{next(numbers)}"


def turns(rig, camera):
    found = (it for event in rig.record().events(Turns) for it in event.turns)
    return [(it.serial, it.fate) for it in found if it.camera == camera]


def steps(values):
    return [later - value for value, later in pairwise(values)]


def access_units(packets):
    """Annex B frames, from the first key frame on."""
    frames = {}
    for it in packets:
        if frames or it.unit == 7:
            data = b"\0\0\1" + it.payload
            if it.payload[0] & 31 == 28:
                start = b"\0\0\1%c" % (it.payload[0] & 0xE0 | it.unit)
                data = start * (it.payload[1] >> 7) + it.payload[2:]
            frames[it.timestamp] = frames.get(it.timestamp, b"") + data
    return list(frames.values())[:-1]


@pytest.mark.parametrize("udp", [False, True], ids=["tcp", "udp"])
def test_packets_and_stamps_agree_with_the_reply_and_the_record(rig, camera, udp):
    client = Client(rig, camera).play(udp=udp)
    packets = client.video(12)
    assert client.ask("TEARDOWN").status == 200
    start = f"seq={packets[0].sequence};rtptime={packets[0].timestamp}"
    assert client.played.header("RTP-Info").endswith(start)
    assert set(steps([it.sequence for it in packets])) == {1}
    for one, following in pairwise(packets):
        assert following.timestamp - one.timestamp == 9000 * one.marker
    (filming,) = rig.record().events(Filming)
    (line,) = (it for it in filming.timelines if (it.camera, it.stream) == (camera, "main"))
    stamps = [it.stamp for it in packets if it.stamp]
    for serial, stamp in enumerate(stamps, stamps[0].serial):
        assert stamp[:4] == (filming.run, line.number, "main", serial)
        assert stamp.captured / 1e6 == pytest.approx(
            filming.wall + line.epoch + serial / 10, abs=1e-4
        )
    wait_until(lambda: len(turns(rig, camera)) == 2)
    first, last = turns(rig, camera)
    assert (first, last[1]) == ((stamps[0].serial, "sent"), "ended")
    assert last[0] > stamps[-1].serial
    found = (it for event in rig.record().events(Turns) for it in event.turns)
    assert {it.udp for it in found if it.camera == camera} == {udp}


def test_sender_reports_tie_both_tracks_to_the_time_of_capture(rig):
    client = Client(rig, "aac-1")
    client.setup(track=1)
    reports = {it.channel: it.data for it in [client.play().packet(), client.packet()]}
    first = client.until(lambda it: it.stamp)
    for report in reports.values():
        wall = int.from_bytes(report[8:16]) / 2**32 - 2_208_988_800
        assert wall == pytest.approx(first.stamp.captured / 1e6, abs=1e-4)
    assert int.from_bytes(reports[1][16:20]) == first.timestamp
    sound = [client.until(lambda it: it.channel == 2).timestamp for _ in range(8)]
    assert sound[0] == int.from_bytes(reports[3][16:20])
    assert set(steps(sound)) == {1024}


def test_pause_withholds_frames_and_play_resumes_with_a_key_frame(rig, camera):
    client = Client(rig, camera).play()
    client.video(1)
    client.ask("PAUSE")
    assert not select.select([client.socket], [], [], 0.4)[0]
    client.ask("PLAY")
    assert client.video(1)[0].unit == 7
    wait_until(lambda: [fate for _, fate in turns(rig, camera)] == ["sent", "withheld", "sent"])


def test_passwords_guard_rtsp_and_http(rig):
    for secret, status in ((PASSWORD, 200), ("wrong", 401)):
        basic = "Basic " + base64.b64encode(f"admin:{secret}".encode()).decode()
        assert Client(rig, "basic-1").ask("DESCRIBE", Authorization=basic).status == status
        assert get(rig, "basic-1", Authorization=basic)[0].status == status
        assert get(rig, "digest-1", Authorization=basic)[0].status == 401
        client = Client(rig, "digest-1").log_in()
        assert client.ask("DESCRIBE", password=secret).status == status
        digest = wire.authorization(client.challenge, "GET", "/video", secret)
        assert get(rig, "digest-1", Authorization=digest)[0].status == status
    assert Client(rig, "digest-1").setup().status == 401


def test_wrong_requests_get_their_status(rig, camera):
    client = Client(rig, camera)
    assert client.ask("PLAY").status == 454
    assert client.ask("RECORD").status == 501
    assert client.ask("DESCRIBE", Require="www.onvif.org/ver20/backchannel").status == 551
    assert client.ask("SETUP", Transport="RTP/AVP;multicast").status == 461
    assert client.setup(track=1).status == 404
    assert client.play().ask("PLAY", Session="other").status == 454
    assert client.setup().status == 455


def bit_of(camera):
    return 1 << int(camera.removeprefix("cam-")) - 1


def is_taken(rig, camera, busy):
    """Whether, with the client doing `busy`, any of three later reports has the camera."""
    bit, since = bit_of(camera), time.monotonic() + 1.5
    while True:
        busy()
        events = [event for event in rig.record().events(Taking) if event.since > since]
        if (taken := any(int(event.cameras, 16) & bit for event in events)) or len(events) >= 3:
            return taken
        assert time.monotonic() < since + 20


def reading(client):
    def read():
        sock = client.udp or client.socket
        while select.select([sock], [], [], 0.05)[0]:
            sock.recv(1 << 16)

    return read


def idle():
    time.sleep(0.1)


def test_a_udp_client_is_not_taking_while_it_is_cut_off_paused_or_gone(rig, camera):
    client = Client(rig, camera).play(udp=True)
    assert is_taken(rig, camera, reading(client))
    with rig.inject(faults.Unplug(camera)):
        assert not is_taken(rig, camera, reading(client))
    assert not is_taken(rig, camera, idle)
    client.udp.close()
    assert not is_taken(rig, camera, idle)


def test_replies_to_keep_alives_are_not_video(rig, camera):
    client = Client(rig, camera).play()
    assert is_taken(rig, camera, lambda: (client.video(1), client.ask("OPTIONS")))
    with rig.inject(faults.Stall(camera)):
        assert not is_taken(rig, camera, lambda: (idle(), client.ask("OPTIONS")))
    wait_exercised(rig, "stall", camera)


def test_a_stall_can_say_bye_first_which_is_not_video(rig, camera):
    def takings(since):
        return [int(it.cameras, 16) for it in rig.record().events(Taking) if it.since > since]

    with rig.inject(faults.Stall(camera)):
        client = Client(rig, camera)
        ssrc = bytes.fromhex(client.setup().header("Transport")[-8:])
        client.ask("PLAY")
        with rig.inject(faults.Stall(camera, bye=True)):
            assert client.packet().data.endswith(b"\x81\xcb\0\1" + ssrc)
            wait_until(partial(takings, time.monotonic()))
            assert not any(mask & bit_of(camera) for mask in takings(0))


@pytest.mark.parametrize(("direction", "step"), [("back", -19), ("forward", 21), ("repeat", 0)])
def test_timestamp_jump(rig, camera, direction, step):
    client = Client(rig, camera).play()
    last = client.stamped(1)[0]
    with rig.inject(faults.TimestampJump(camera, direction=direction, by="2s")):
        for _ in range(200):
            before, last = last, client.stamped(1)[0]
            if (found := (last.timestamp - before.timestamp) / 9000) != 1:
                break
    assert found == step
    wait_exercised(rig, "timestamp-jump", camera)


def test_clock_step(rig, camera):
    client = Client(rig, camera).play()
    with rig.inject(faults.ClockStep(camera, by="1h")):
        an_hour_ago = pytest.approx(time.time() + 2_208_988_800 - 3600, abs=60)
        client.until(lambda it: it.channel == 1 and int.from_bytes(it.data[8:12]) == an_hour_ago)
    wait_exercised(rig, "clock-step", camera)


def test_rtp_loss_leaves_gaps_over_udp_alone(rig, camera):
    with rig.inject(faults.RtpLoss(camera, loss="30%")):
        tcp, udp = Client(rig, camera).play(), Client(rig, camera).play(udp=True)
        assert set(steps([it.sequence for it in tcp.video(10)])) == {1}
        gaps = steps([udp.packet().sequence for _ in range(60)])
    assert 0.1 < 1 - len(gaps) / sum(gaps) < 0.55
    wait_exercised(rig, "rtp-loss", camera)


def test_freeze_and_resolution_change(rig, camera):
    def pictures(fault):
        with rig.inject(fault):
            wait_exercised(rig, fault.fault, camera)
            return decode("h264", access_units(Client(rig, camera).play().video(8)))

    Client(rig, camera).play()
    first, *rest = pictures(faults.Freeze(camera))
    assert max(abs(picture - first).mean() for picture in rest) < 0.2
    assert {it.shape for it in pictures(faults.ResolutionChange(camera))} == {(64, 80)}


def test_a_reboot_forgets_sessions_and_the_record_says_when_it_was_off(rig):
    old = Client(rig, "jpeg-1").play()
    old.video(1)
    with rig.inject(faults.Reboot("jpeg-1")):
        pass
    assert Client(rig, "jpeg-1").ask("PLAY", Session=old.session).status == 454
    powered = [(event.cameras, event.on) for event in rig.record().events(Powered)]
    assert powered == [(["jpeg-1"], False), (["jpeg-1"], True)]
    wait_exercised(rig, "reboot", "jpeg-1")


def test_bad_clients_are_refused_and_a_good_one_loses_nothing(rig, camera):
    good, unfinished = Client(rig, camera).play(), Client(rig, camera)
    unfinished.socket.sendall(b"DESCRIBE rtsp://")
    floods = (
        b"\x16\x03\x01",
        b"A" * 9000,
        b"\r\n" * 9000,
        b"OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n" * 99,
    )
    for flood in floods:
        bad = Client(rig, camera)
        with suppress(ConnectionError):
            for _ in range(100):
                bad.socket.sendall(flood)
            bad.file.read()  # times out unless the camera closes
    packets = []
    while not select.select([unfinished.socket], [], [], 0)[0]:
        packets += good.video(1)
        assert len(packets) < 3000
    assert unfinished.file.read().startswith(b"RTSP/1.0 408 ")
    assert set(steps([it.sequence for it in packets])) == {1}
    assert "dropped" not in dict(turns(rig, camera)).values()
