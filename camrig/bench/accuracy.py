"""How closely this machine keeps to what a scenario asks, and how many cameras it can carry."""

import math
import selectors
import socket
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil

from camrig import units
from camrig.bench import lag
from camrig.bench.diagnosis import Finding, trial_rig
from camrig.bench.faults import Impair
from camrig.bench.probes import probe, rate_of, round_trips
from camrig.bench.rig import Rig

PAIR: dict[str, object] = {"zones": {"near": {"hosts": {"a": {}}}, "far": {"hosts": {"b": {}}}}}
_Z = 3.2905  # a normal variable stays within this many deviations 99.9% of the time
_FRAME_PER_BYTE = 1514 / 1448  # TCP with timestamps
_CAMERAS, _SHARE = 300, 0.5  # the sample, and the share of the machine that cameras may take


def round_trip_errors(rig: Rig, delay: float, count: int) -> list[float]:
    """Seconds over the target, sorted, between the hosts of PAIR."""
    with rig.inject(Impair("near", "far", delay=delay)):
        trips = round_trips(rig.host("a"), rig.host("b"), count)
    return sorted(trip - 2 * delay for trip in trips)


def loss_error(rig: Rig, share: float, count: int) -> tuple[float, float]:
    """The share that was lost, and its distance from the target, where 1 is the 99.9% bound."""
    with rig.inject(Impair("near", "far", loss=units.format_share(share))):
        lost = 1 - len(probe(rig.host("a"), rig.host("b"), count, 0.0001, patience=0.3)) / count
    return lost, abs(lost - share) / (_Z * math.sqrt(share * (1 - share) / count))


def goodput(sender: socket.socket, receiver: socket.socket, seconds: float) -> float:
    """Bits a second of one TCP stream, after a second to get going."""
    block, buffer = bytes(1 << 20), bytearray(1 << 20)

    def pour() -> None:
        while True:
            sender.sendall(block)

    def take(span: float) -> tuple[int, float]:
        taken, end = 0, time.monotonic() + span
        while time.monotonic() < end:
            taken += receiver.recv_into(buffer)
        return taken, time.monotonic()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(pour)
        try:
            (_, began), (taken, ended) = take(1), take(seconds)
        finally:
            sender.shutdown(socket.SHUT_RDWR)
    return taken * 8 / (ended - began)


@contextmanager
def _connection(rig: Rig) -> Iterator[tuple[socket.socket, socket.socket]]:
    with rig.host("b").socket() as listener:
        listener.bind(("", 0))
        listener.listen()
        sender = rig.host("a").connect("b", listener.getsockname()[1], timeout=None)
        with sender, listener.accept()[0] as receiver:
            yield sender, receiver


def measured_rate(rig: Rig, rate: int) -> float:
    """Bits a second on a link of that rate, headers included."""
    with rig.inject(Impair("near", "far", rate=units.format_rate(rate), buffer="2MB")):
        if rate > 10**7:
            with _connection(rig) as ends:
                return goodput(*ends, 1.5) * _FRAME_PER_BYTE
        # Slower than this, TCP's retransmissions would hide what the link does.
        count = rate // 8 // 1000 + 10
        arrivals = probe(rig.host("a"), rig.host("b"), count, 0, size=1000, patience=0.4)
    return rate_of(arrivals, 1000)


def _capacity() -> Finding:
    zone = {"hosts": {"viewer": {}}, "cameras": {"camera": {"count": _CAMERAS}}}
    with trial_rig({"zones": {"site": zone}}) as rig, ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for camera in rig.plan.cameras:
            sock = stack.enter_context(rig.host("viewer").connect(camera.name, camera.port))
            sock.sendall(b"GET /video HTTP/1.0\r\n\r\n")
            selector.register(sock, selectors.EVENT_READ, sock)

        def watch(seconds: float) -> None:
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                time.sleep(0.05)
                for key, _ in selector.select(0):
                    key.data.recv(1 << 20)

        watch(1)
        began, before = time.monotonic(), _rigs_cpu()
        watch(4)
        ended = time.monotonic()
        cores = (_rigs_cpu() - before) / (ended - began)
        if excuse := lag.excuse(rig.record(), began, ended):
            return Finding("cameras", False, f"with {_CAMERAS} streaming, {excuse}")
    most = round(_SHARE * len(psutil.Process().cpu_affinity()) / cores * _CAMERAS, -2)
    detail = f"{_CAMERAS} streaming took {cores:.0%} of a core, so about {most:.0f} would take half"
    return Finding("cameras", True, f"{detail} of this machine")


def _rigs_cpu() -> float:
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def examine() -> Iterator[Finding]:
    with trial_rig(PAIR) as rig:
        errors = round_trip_errors(rig, 0.02, 200)
        median, worst = statistics.median(errors), errors[len(errors) * 99 // 100]
        detail = f"40 ms came out {median * 1e3:.2f} ms longer, and {worst * 1e3:.2f} ms at p99"
        yield Finding("round trip", median < 0.001 and worst < 0.005, detail)
        lost, distance = loss_error(rig, 0.05, 4000)
        yield Finding("loss", distance < 1, f"5% came out as {lost:.2%}")
        for rate in (64_000, 10**7, 10**9):
            error = measured_rate(rig, rate) / rate - 1
            yield Finding("rate", abs(error) < 0.05, f"{units.format_rate(rate)}: {error:+.1%}")
    yield _capacity()
