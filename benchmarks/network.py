"""The network's accuracy, how fast faults begin, and the wire beside wirefilter."""

import fcntl
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.report import figure, percentile
from benchmarks.streaming import received
from benchmarks.support import ISOLATED, rig_of, run_parts, scratch
from camrig import Impair, Partition, Reset, Unplug, units
from camrig.bench import accuracy
from camrig.bench.probes import round_trips
from camrig.emulator.events import FaultBegan
from camrig.netns import namespace
from camrig.system.service.serving import raise_descriptor_limit

DELAY = 0.02
STREAMS = 1, 8
# Linux's own send buffer of 4 MB would hold one stream to about 560 Mbit/s on any such link.
WINDOWS = {f"ipv4/tcp_{way}mem": "4096 131072 67108864" for way in "rw"}
SIOCGSKNS = 0x894C  # opens a socket's namespace


def idle():
    with rig_of(accuracy.PAIR) as rig:
        for delay in (0.001, DELAY, 0.1):
            error = statistics.median(accuracy.round_trip_errors(rig, delay, 100))
            allowed = max(1, 0.02 * 2000 * delay)
            figure(
                f"round trip of {2000 * delay:g} ms, over by", error * 1e3, "ms", at_most=allowed
            )
        for share in (0.001, 0.05):
            lost, distance = accuracy.loss_error(rig, share, 8000)
            figure(f"loss of {share:.1%} was {lost:.2%}; of the 99.9% bound", distance, at_most=1)
        for rate in (64_000, 10**6, 10**8, 10**9):
            error = accuracy.measured_rate(rig, rate) / rate * 100 - 100
            figure(f"rate of {units.format_rate(rate)}, off by", error, "%", at_least=-5, at_most=5)


def loaded():
    """The probes share the delayed link with the video."""
    sink = {"command": 'python3 "$CAMRIG_SCENARIO_DIR/sink.py"', "ready": {"log": "reading"}}
    zones = {
        "yard": {"cameras": {"camera": {"count": 540}}, "hosts": {"a": {}}},
        "office": {"hosts": {"server": {"run": {"sink": sink}}, "b": {}}},
    }
    with rig_of({"zones": zones, "links": [{"between": list(zones), "delay": "20ms"}]}) as rig:
        time.sleep(2)
        start, before = received(rig)
        trips = round_trips(rig.host("a"), rig.host("b"), 400)
        end, after = received(rig)
    figure("camera traffic", (after - before) * 8e-6 / (end - start), "Mbit/s", at_least=500)
    error = percentile(trips, 0.99) - 2 * DELAY
    figure("  round trip of 40 ms beside it, p99 over by", error * 1e3, "ms", at_most=5)


def onset():
    """Each camera that is struck has a connection open."""
    raise_descriptor_limit()
    zone = {"hosts": {"box": {}}, "cameras": {"camera": {"count": 1000}}}
    with rig_of({"zones": {"site": zone}}) as rig:
        for target, limit in (("camera-1", 50), ("camera-*", 1000)):
            faults = Unplug(target), Partition(target, "box"), Impair(target, delay="20ms")
            for fault in (*faults, Reset(target)):
                with ExitStack() as connections:
                    for camera in rig.record().targets.cameras([target]):
                        connections.enter_context(rig.host("box").connect(camera, 80))
                    called = time.monotonic()
                    with rig.inject(fault):
                        took = rig.record().events(FaultBegan)[-1].at - called
                figure(f"{fault.label} is in force after", took * 1e3, "ms", at_most=limit)
                time.sleep(0.3)


def goodputs(spaces, address):
    """Mbit/s of each number of STREAMS, from the first namespace to the second."""

    def open_socket(space):
        with namespace.inside(space):
            namespace.configure(WINDOWS)
            return socket.socket()

    def stream(sender, receiver):
        with sender, receiver:
            return accuracy.goodput(sender, receiver, 2) / 1e6

    with open_socket(spaces[1]) as listener:
        listener.bind((address, 0))
        listener.listen()
        for count in STREAMS:
            senders = [open_socket(spaces[0]) for _ in range(count)]
            receivers = []
            for sender in senders:
                sender.connect(listener.getsockname())
                receivers.append(listener.accept()[0])
            with ThreadPoolExecutor(count) as pool:
                yield sum(pool.map(stream, senders, receivers))


def through_wirefilter():
    """Makes taps and leaves servers running, so it needs namespaces of its own."""
    with namespace.returning():
        spaces = [namespace.enter_new({}) for _ in range(2)]
    silent = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with scratch() as directory:
        hub = directory / "hub"
        commands = {
            "t1": ["vde_switch", "--hub", "--tap", "t1", "--sock", hub],
            "t2": ["wirefilter", "-v", f"{hub}:tap://t2", "-d", f"{DELAY * 1000:g}"],
        }
        servers = []  # each ends when its input closes
        for (tap, command), space in zip(commands.items(), spaces, strict=True):
            with namespace.inside(space):
                servers.append(subprocess.Popen(command, **silent))
                time.sleep(0.5)
                script = f"address add 10.9.0.{len(servers)}/24 dev {tap}\nlink set {tap} up\n"
                subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True)
        print(*goodputs(spaces, "10.9.0.2"))


def through_the_rig():
    fast = {"nic": {"rate": "30gbit"}}
    zones = {"near": {"hosts": {"a": fast}}, "far": {"hosts": {"b": fast}}}
    links = [{"between": list(zones), "delay": DELAY, "rate": "30gbit"}]
    with rig_of({"zones": zones, "links": links}) as rig:
        with rig.host("a").socket() as near, rig.host("b").socket() as far:
            spaces = [fcntl.ioctl(sock, SIOCGSKNS) for sock in (near, far)]
        print(*goodputs(spaces, rig.host("b").address))


def isolated(part):
    """In namespaces of its own, where it may set the buffers of those that it makes."""
    code = f"from benchmarks.network import {part.__name__} as part; part()"
    printed = subprocess.check_output([*ISOLATED, sys.executable, "-c", code], timeout=60)
    return [float(word) for word in printed.split()]


def throughput():
    ours = isolated(through_the_rig)
    for count, rate in zip(STREAMS, ours, strict=True):
        figure(f"TCP streams: {count}, at 20 ms each way", rate, "Mbit/s")
    if not (shutil.which("wirefilter") and os.access("/dev/net/tun", os.W_OK)):
        print("  wirefilter is left out: it needs vde-wirefilter, vde-switch and /dev/net/tun")
        return
    for count, rate, theirs in zip(STREAMS, ours, isolated(through_wirefilter), strict=True):
        figure(f"TCP streams: {count}, through vde's wirefilter", theirs, "Mbit/s")
        figure("  ours is", rate / theirs, "times", at_least=5)


def main():
    run_parts([idle, throughput, loaded, onset], sys.argv[1:])


if __name__ == "__main__":
    main()
