import time
from urllib.request import ProxyHandler, build_opener

import pytest
import simplejpeg

from camrig import Intruder, Reboot, Stall
from tests.rigs import drain, reaches, scenario, site, stream
from tests.support import wait_until

pytestmark = pytest.mark.camrig(scenario(site(count=2)), scope="module")


def knock(rig):
    try:
        rig.host("box").connect("cam-1", 80, timeout=0.2).close()
    except TimeoutError:
        return "silent"
    except ConnectionRefusedError:
        return "refused"
    return "open"


def test_a_stall_stops_video_and_nothing_else(rig):
    with stream(rig, "box", "cam-1") as sock, stream(rig, "box", "cam-2") as other:
        assert sock.recv(4096)
        with rig.inject(Stall("cam-1")):
            drain(sock)
            assert reaches(rig, "box", "cam-1")
            with pytest.raises(AssertionError, match="still came"):
                drain(other, quiet=10, limit=0.5)
        assert sock.recv(4096)


def test_overlapping_stalls_hold_until_both_end(rig):
    with stream(rig, "box", "cam-1") as sock:
        with rig.inject(Stall("cam-*")):
            rig.inject(Stall("cam-1")).heal()
            drain(sock)
        assert sock.recv(4096)


def test_a_rebooting_camera_vanishes_then_refuses_then_has_forgotten_its_clients(rig):
    with stream(rig, "box", "cam-1") as old:
        rig.inject(Reboot("cam-1", for_="4s", boot="2s"))
        assert knock(rig) == "silent"
        drain(old, quiet=0.2)  # it went without a word
        wait_until(lambda: knock(rig) == "refused", what="refusals")
        wait_until(lambda: knock(rig) == "open", what="service")
        old.sendall(b"\r\n")
        with pytest.raises(ConnectionResetError):
            old.recv(4096)
    with stream(rig, "box", "cam-1") as new:
        assert new.recv(4096)


def test_an_intruder_shows_in_its_cameras_picture_only(rig):
    def watch(camera):
        url = "http://{}:{}/snapshot.jpg".format(*rig.host("box").forward(camera, 80))

        def picture():
            with build_opener(ProxyHandler({})).open(url, timeout=10) as reply:
                return simplejpeg.decode_jpeg(reply.read(), "GRAY").astype(int)

        before = picture()
        return lambda: (abs(picture() - before) > 40).mean() > 0.005

    changed, other_changed = watch("cam-1"), watch("cam-2")
    assert not changed()
    with rig.inject(Intruder("cam-1")):
        wait_until(changed, what="the figure")
        assert not other_changed()
    wait_until(lambda: not changed(), what="the figure to leave")


def test_wait_watched_needs_a_client_that_reads(rig):
    began = time.monotonic()
    with pytest.raises(TimeoutError, match="cam-1"):
        rig.camera("cam-1").wait_watched(timeout=0.3)
    read = "import urllib.request as u; r = u.urlopen('http://cam-1/video')\nwhile r.read1(): pass"
    rig.host("box").start(["python3", "-c", read])
    assert rig.camera("cam-1").wait_watched(by="box") <= time.monotonic() - began
