"""Polyphony's queue beside Celery, Dramatiq and Huey. Arguments pick parts: rate, depth, fleet."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from statistics import median

from benchmarks.report import figure
from benchmarks.support import CAMRIG, HERE, run_parts, scratch
from camrig.system.polyphony import Queue
from tests.support import wait_until
from tests.system.nats import running_nats

PAPER = 184_000
MODULE = "benchmarks.peers.task_queues"
# The fastest settings that we found for two worker processes.
PEERS = {
    "celery": f"celery -A {MODULE} worker -c 2 --without-gossip --without-mingle -l error",
    "dramatiq": f"dramatiq {MODULE} -p 2 -t 1",
    "huey": f"huey.bin.huey_consumer {MODULE}.app -w 2 -k process -q",
}
NOTE = 21  # bytes


@contextmanager
def started(commands, **options):
    processes = [subprocess.Popen(command, **options) for command in commands]
    try:
        yield processes
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()


def rate_from(notes, tasks, every=100):
    """Tasks a second from 20% to 90% of `tasks`, which leaves out starting and stopping."""
    first, last = int(0.2 * tasks / every), int(0.9 * tasks / every)
    wait_until(lambda: notes.exists() and notes.stat().st_size > last * NOTE, 120, "the tasks")
    times = sorted(map(float, notes.read_text().split()))
    return (last - first) * every / (times[last] - times[first])


def peer_rate(name, directory, tasks=10_000):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    notes = directory / name
    env = os.environ | {"PEER": name, "NOTES": str(notes), "dramatiq_queue_prefetch": "1000"}
    env |= {"REDIS_URL": f"redis://127.0.0.1:{port}"}
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(
        [["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]], **quiet
    ):
        subprocess.run([sys.executable, "-m", MODULE, str(tasks)], env=env, check=True)
        with started([[sys.executable, "-m", *PEERS[name].split()]], **quiet):
            return rate_from(notes, tasks)


@contextmanager
def fresh_queue(kind):
    with ExitStack() as stack:
        directory = stack.enter_context(scratch())
        address = str(directory / "queue.db")
        if kind == "NATS":
            address = stack.enter_context(running_nats(directory)).urls[0]
        with Queue(address) as queue:
            queue.counts()
            yield queue, address, directory / "notes"


def workers(count, address, notes, every=100):
    command = [CAMRIG, "system", "worker", "--queue", address, "--concurrency", "1"]
    return started(
        [[*command, "--handlers", HERE / "handlers"]] * count,
        env=os.environ | {"NOTES": str(notes), "EVERY": str(every)},
        stderr=subprocess.PIPE,
    )


def drain(fresh, waiting):
    """The seconds to top the queue up to `waiting` tasks, and the rate of the next 184,000."""
    queue, address, notes = fresh
    lacking = waiting - queue.counts().pending
    tasks = [f"noop /cassini/iss/{number}.img" for number in range(lacking)]
    began = time.monotonic()
    queue.put(tasks)
    took = time.monotonic() - began
    os.sync()  # the kernel's one write-back of a put stalls NATS for as long as a round lasts
    notes.unlink(missing_ok=True)
    with workers(2, address, notes):
        return took, rate_from(notes, PAPER)


def rate():
    with scratch() as directory:
        peers = {name: peer_rate(name, directory) for name in PEERS}
    for name, value in peers.items():
        figure(f"no-op tasks, {name}", value, "/s")
    for kind, limit in ("SQLite", 2), ("NATS", 3):
        with fresh_queue(kind) as fresh:
            took, ours = drain(fresh, PAPER)
        figure(f"enqueue {PAPER:,} tasks, {kind}", took, "s", at_most=limit)
        figure(f"no-op tasks, {kind}", ours, "/s")
        figure("  over the fastest peer", ours / max(peers.values()), "x", at_least=4)


def depth(rounds=3):
    for kind in "SQLite", "NATS":
        # A round is timed for a second or two, so one stall would decide a single round's rate.
        with fresh_queue(kind) as few, fresh_queue(kind) as many:
            rates = [(drain(few, PAPER)[1], drain(many, 10 * PAPER)[1]) for _ in range(rounds)]
        shallow, deep = map(median, zip(*rates, strict=True))
        figure(f"no-op tasks with {10 * PAPER:,} waiting, {kind}", deep, "/s")
        figure(f"  over the rate with {PAPER:,}", deep / shallow, "x", at_least=0.8)


def fleet():
    for kind in "SQLite", "NATS":
        rates = {}
        for count in 1, 10, 30:
            with (
                fresh_queue(kind) as (queue, address, notes),
                workers(count, address, notes, 1) as all_,
            ):
                for process in all_:
                    next(line for line in process.stderr if b"waiting for tasks" in line)
                queue.put(["wait"] * 20 * count)
                rates[count] = rate_from(notes, 20 * count, 1)
            figure(f"tasks that wait 0.1 s, {count} workers, {kind}", rates[count], "/s")
        figure("  30 workers over one", rates[30] / rates[1], "x", at_least=27)


def main():
    run_parts([rate, depth, fleet], sys.argv[1:])


if __name__ == "__main__":
    main()
