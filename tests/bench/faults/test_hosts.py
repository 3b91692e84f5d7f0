import pytest

from camrig import DiskFull, Kill, PowerCut, Rig, UsageError
from camrig.emulator.events import ProcessExited, ProcessStarted
from tests.rigs import IDLE, cameras, drain, scenario, site, stream
from tests.support import wait_until

SERVER = """
import socket
listener, peers = socket.create_server(("", 7)), []
print("listening", flush=True)
while True:
    peers.append(listener.accept()[0])
    peers[-1].send(b"hello")
"""
RUN = {
    "setup": {"command": "sleep 0.2; echo setup >> order", "ready": {"exit": 0}},
    "server": {
        "command": 'echo server >> order; exec python3 -S -c "$CODE"',
        "env": {"CODE": SERVER},
        "after": "setup",
        "ready": {"log": "listening"},
    },
}
HOSTS = {"box": {"run": RUN, "disk": "1MB", "mounts": {"/var/lib/box": "data"}}, "peer": {}}
WORLD = pytest.mark.camrig(scenario({"site": {"hosts": HOSTS, "cameras": {"cam": cameras()}}}))


@WORLD
def test_a_power_cut_is_silent_and_the_host_boots_afresh(rig):
    box = rig.host("box")
    box.run("touch /tmp/old /run/old kept", check=True)
    with rig.host("peer").connect("box", 7) as sock:
        assert sock.recv(5) == b"hello"
        with rig.inject(PowerCut("box")):
            assert not rig.reachable("peer", "box")
            assert "no power" in box.run("true").stderr
        drain(sock, quiet=1)  # an orphaned socket would repeat its FIN now
        sock.send(b"anybody?")
        with pytest.raises(ConnectionResetError):
            sock.recv(1)
    with rig.host("peer").connect("box", 7) as sock:
        assert sock.recv(5) == b"hello"
    assert box.run("cat order; ls /tmp/old /run/old kept").stdout.split() == [
        *["setup", "server"] * 2,
        "kept",
    ]
    exits = [(e.process, e.cause) for e in rig.record().events(ProcessExited)]
    assert exits == [("box/setup", "done"), ("box/server", "fault"), ("box/setup", "done")]


@WORLD
def test_a_camera_loses_power_too(rig):
    with stream(rig, "peer", "cam-1") as sock, rig.inject(PowerCut("cam-1")):
        drain(sock)
    stream(rig, "peer", "cam-1").close()


@pytest.mark.camrig(scenario(site({"idle": IDLE, "other": IDLE})))
def test_booting_does_not_undo_a_kill(rig):
    def lives(name):
        return sum(event.process == name for event in rig.record().events(ProcessStarted))

    with rig.inject(Kill("box/idle", for_="1h")):
        rig.inject(PowerCut("box")).heal()
        wait_until(lambda: lives("box/other") == 2)
        assert lives("box/idle") == 1
    assert lives("box/idle") == 2


@WORLD
def test_a_disk_fills_by_itself_and_by_the_fault(rig):
    box = rig.host("box")
    assert "No space" in box.run("head -c 2000000 /dev/zero > big").stderr
    box.run("rm big; head -c 8192 /dev/zero > small", check=True)
    with rig.inject(DiskFull("box")):
        for path in ("new", "/var/lib/box/new"):
            assert "No space" in box.run(f"head -c 1 /dev/zero > {path}").stderr
        from_above = box.run(f"head -c 1 /dev/zero > {box.directory}/new", cwd=rig.directory.parent)
        assert "No space" in from_above.stderr
        box.run("head -c 100000 /dev/zero > /tmp/elsewhere", check=True)
        box.run("rm small; echo room > new", check=True)
    box.run("head -c 500000 /dev/zero > big", check=True)
    wait_until(lambda: (box.directory / "big").exists())
    with pytest.raises(UsageError, match="disk: 2GB"):
        rig.inject(DiskFull("peer"))


def test_a_disk_is_in_the_run_directory_afterwards(tmp_path):
    last_words = "trap 'echo bye > /var/lib/box/last; exit' TERM; echo up; sleep 1000 & wait"
    run = {"writer": {"command": last_words, "ready": {"log": "up"}}}
    zones = site(run, disk="1MB", mounts={"/var/lib/box": "data"})
    with Rig(scenario(zones), out=tmp_path / "run"):
        pass
    assert (tmp_path / "run/hosts/box/data/last").read_text() == "bye\n"
