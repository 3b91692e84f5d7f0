"""Swank as its user meets it: real processes, pipes and sockets."""

import os
import random
import signal
import socket
import time
from pathlib import Path

import av
import psutil
import pytest
import simplejpeg

from camrig.system.swank import records
from tests.support import wait_until
from tests.system.swank.world import CONTENT_TYPES, gone

TITLES = {"reader", "web", "detector-1", "detector-2"}


def test_only_intruders_are_served_in_every_format(camera, serve):
    busy = {f"busy-{packing}": camera(packing, intruder=True) for packing in CONTENT_TYPES}
    quiet = {f"quiet-{packing}": camera(packing) for packing in CONTENT_TYPES}
    began = time.time()
    swank = serve(busy | quiet)
    seen = []

    def each_twice():
        if sighting := swank.client.next():
            swank.client.vote(sighting, suspicious=True)
            seen.append(sighting)
        return all(sum(one.camera == name for one in seen) >= 2 for name in busy)

    wait_until(each_twice, 20, "two sightings on each busy camera")
    assert {one.camera for one in seen} == set(busy)
    assert len({one.id for one in seen}) == len(seen)
    assert any(one.start < one.end for one in seen)
    for sighting in seen:
        # Two pictures that came in one late read have the same time.
        assert began < sighting.start <= sighting.end < time.time()
        assert simplejpeg.decode_jpeg(sighting.picture)[110].min() < 40, "no figure in the picture"
    assert "cannot decode" not in swank.log()

    for one in quiet.values():
        one.intruder = True
    swank.wait_sighting("quiet-mpegts")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sigterm_stops_everything(camera, serve, send):
    swank = serve({"gate": camera()})
    children = [swank.child(title) for title in TITLES]
    assert set(swank.children()) == TITLES
    assert " ".join(psutil.Process(swank.guardian.pid).cmdline()).strip() == "guardian"
    swank.child("reader").suspend()
    send(swank.guardian.pid, signal.SIGTERM)
    assert swank.guardian.wait(10) == 0
    assert all(gone(child) for child in children)
    assert "restarting" not in swank.log()
    with pytest.raises(OSError, match="refused"):
        swank.client.next()


def test_children_die_with_the_guardian(camera, serve):
    swank = serve({"gate": camera()})
    children = [swank.child(title) for title in TITLES]
    swank.guardian.kill()
    wait_until(lambda: all(gone(child) for child in children), what="the children to die")


def test_more_cameras_than_the_soft_limit_allows(camera, serve):
    shared = camera()
    shared.socket.listen(64)
    serve({f"gate-{n}": shared for n in range(50)}, open_files=32)
    wait_until(lambda: len(shared.connections) >= 50, what="50 connections")


def test_reader_and_web_restart_without_dropping_each_others_connections(camera, serve):
    gate = camera(intruder=True)
    swank = serve({"gate": gate})
    swank.wait_sighting("gate")

    swank.child("web").kill()
    swank.wait_sighting("gate", after=time.time())
    assert len(gate.connections) == 1

    with socket.create_connection(("127.0.0.1", swank.port), timeout=10) as spotter:
        spotter.sendall(b"GET / HTTP/1.1\r\n")
        swank.child("reader").kill()
        swank.wait_sighting("gate", after=time.time())
        spotter.sendall(b"Host: swank\r\n\r\n")
        assert spotter.recv(12) == b"HTTP/1.1 200"
    assert len(gate.connections) == 2
    assert swank.log().count("restarting") == 2


def test_what_a_routine_remembers_outlives_the_reader_and_the_detectors(camera, serve, routines):
    swank = serve({"gate": camera()}, detector="mine:forgetful", detectors=1)
    swank.wait_sighting("gate")
    judged = swank.health("gate").get("judged", 0)
    wait_until(lambda: swank.health("gate").get("judged", 0) > judged, what="a look to be kept")
    for title in ["reader", "detector-1"]:
        swank.child(title).kill()
    assert swank.wait_sighting("gate", after=time.time()).threat == 0.5
    assert (swank.directory / "blanks").read_text() == "x"


def test_the_chunk_of_a_crashed_detector_is_judged_again(camera, serve):
    gate = camera(intruder=True)
    swank = serve({"gate": gate})
    swank.wait_sighting("gate")
    detectors = [swank.child("detector-1"), swank.child("detector-2")]
    for detector in detectors:
        detector.suspend()
    written = swank.child("reader").io_counters
    before = written().write_chars
    wait_until(lambda: written().write_chars > before + 500, what="a chunk to be handed out")
    for detector in detectors:
        detector.send_signal(signal.SIGSEGV)
        detector.resume()
    swank.wait_logged("judging a chunk of gate again: its detector died")
    swank.wait_sighting("gate", after=time.time())
    assert len(gate.connections) == 1


def test_garbage_on_the_pipe_costs_one_record_which_is_judged_again(camera, serve):
    gate = camera(intruder=True)
    swank = serve({"gate": gate})
    web = swank.child("web")
    (pipe,) = swank.result_pipes()
    web.suspend()
    wait_until(lambda: web.status() == psutil.STATUS_STOPPED, what="the web process to stop")
    with open(pipe, "rb", buffering=0) as stolen:
        while b"gate" not in (block := stolen.read(records.BLOCK)):
            pass  # the rest of a record whose start the web process had read
    stolen_at = time.time()
    gate.status = 503  # or later sightings would supersede the one that is looked for
    gate.stalled.update(gate.connections)
    Path(pipe).write_bytes(block[:2000] + random.Random(1).randbytes(4000) + block[2000:])
    web.resume()

    def the_corrupted_one():
        sighting = swank.client.next()
        return sighting and sighting.id.encode() in block and sighting.end < stolen_at

    wait_until(the_corrupted_one, what="the corrupted record's sighting")
    assert "resynchronised the result pipe" in swank.log()
    assert "judging a chunk of gate again: its record was lost" in swank.log()
    assert "restarting" not in swank.log()


def test_cameras_that_close_refuse_or_fall_silent_are_watched_again(camera, serve):
    cameras = {name: camera() for name in ["closes", "refuses", "stalls", "steady"]}
    cameras["refuses"].status = 503
    swank = serve(cameras)
    wait_until(lambda: all(one.connections for one in cameras.values()), what="connections")
    cameras["closes"].connections[0].shutdown(socket.SHUT_RDWR)
    cameras["stalls"].stalled.add(cameras["stalls"].connections[0])
    wait_until(lambda: len(cameras["refuses"].connections) >= 3, what="three attempts")
    cameras["refuses"].status = 200
    for name in ["closes", "refuses", "stalls"]:
        swank.wait_logged(f"camera {name} is back")
    assert swank.log().count("lost camera refuses: it answered with HTTP status 503") == 1
    assert len(cameras["steady"].connections) == 1
    wait_until(lambda: swank.health("refuses")["failures"] >= 2, what="the failures to show")
    assert swank.health("steady")["failures"] == 0


def test_a_detector_that_hangs_is_replaced(camera, serve):
    swank = serve({"gate": camera(intruder=True)})
    swank.wait_sighting("gate")
    for title in ["detector-1", "detector-2"]:
        swank.child(title).suspend()
    swank.wait_logged("judging a chunk of gate again: its detector stopped answering")
    swank.wait_sighting("gate", after=time.time())


@pytest.mark.parametrize("title", ["reader", "web"])
def test_a_hung_process_is_restarted(camera, serve, title):
    gate = camera(intruder=True)
    swank = serve({"gate": gate})
    swank.wait_sighting("gate")
    swank.child(title).suspend()
    swank.wait_logged(f"killing {title}, which has hung")
    swank.wait_sighting("gate", after=time.time())
    assert len(gate.connections) == (2 if title == "reader" else 1)


ROUTINE = """
import ctypes, time
leaked = []

def deadly(look):
    return ctypes.string_at(0) if look.camera == "poison" else 0.5

def leaky(look):
    leaked.append(b"x" * 100_000_000)
    return 0.5

def nonsense(look):
    return "intruder!" if look.camera == "poison" else 0.5

def forgetful(look):
    if not look.memory:
        with open("blanks", "a") as blanks:
            blanks.write("x")
    look.memory = b"seen"
    return 0.5

def slow(look):
    time.sleep(0.2)
    return 0
"""


@pytest.fixture
def routines(tmp_path):
    (tmp_path / "mine.py").write_text(ROUTINE)


@pytest.mark.parametrize("routine", ["deadly", "nonsense"])
def test_a_chunk_that_kills_every_detector_is_set_aside(camera, serve, routines, routine):
    swank = serve({"poison": camera(), "gate": camera()}, detector=f"mine:{routine}")
    swank.wait_logged("set aside a chunk of poison")
    swank.wait_sighting("gate", after=time.time())
    kept = next((swank.directory / "swank-data/set-aside").iterdir())
    with av.open(kept) as chunk:
        assert {picture.width for picture in chunk.decode(video=0)} == {320}
    wait_until(lambda: swank.health("poison").get("set_aside"), what="the count to show")


def test_a_detector_that_leaks_is_replaced(camera, serve, routines):
    swank = serve({"gate": camera()}, detector="mine:leaky", detectors=1, detector_memory="200MB")
    swank.wait_logged("killing detector-1, which has grown")
    swank.wait_sighting("gate", after=time.time())


def test_overload_is_shed_from_all_alike_and_passes(camera, serve, routines):
    shared = camera()
    shared.socket.listen(64)
    names = [f"gate-{n}" for n in range(15)]  # a chunk or more a second each; it judges five
    swank = serve(dict.fromkeys(names, shared), detector="mine:slow", detectors=1)
    swank.wait_logged("shedding load: detectors are behind")

    def all_have(count):
        cameras = swank.operator.status()["cameras"]
        return cameras and all(one[count] for one in cameras)

    wait_until(lambda: all_have("shed") and all_have("judged"), 30, "every camera's share")
    assert swank.operator.status()["backlog"] <= len(names)
    shared.status = 503
    shared.stalled.update(shared.connections)
    swank.wait_logged("no longer shedding load")
    assert "restarting" not in swank.log()


def test_load_is_shed_when_memory_is_short(camera, serve):
    swank = serve({"gate": camera()}, min_free_memory="1000000GB")
    swank.wait_logged("MB of memory is free")
    wait_until(lambda: swank.health("gate").get("shed"), what="the count to show")
