import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from camrig.system.polyphony import Queue, Worker, handlers
from camrig.system.polyphony.worker import in_background
from tests.support import CAMRIG, wait_until
from tests.system.nats import running_nats

PLUG_IN = """
import os, pathlib, sys, time
from camrig.system.polyphony import Hopeless, Unavailable

HERE = pathlib.Path(__file__).parent

class Everyday:
    def handles(self, task):
        return task.split()[0] in ("note", "split", "hold", "raise", "exit", "hopeless", "away")

    def handle(self, task):
        with open(HERE / "notes", "a") as notes:
            notes.write(task + "\\n")
        if task == "split":
            yield from ["note 1", "note 2"]
        while task.startswith("hold") and not (HERE / "go").exists():
            time.sleep(0.02)
        if task == "raise":
            yield "note never"
            raise ValueError("no good")
        if task == "exit":
            sys.exit(3)
        if task == "hopeless":
            raise Hopeless("broken")
        if task == "away" and not (HERE / "go").exists():
            raise Unavailable("storage is down")

class Risky:
    isolated = True

    def handles(self, task):
        return task in ("crash", "survive", "hang")

    def handle(self, task):
        if task == "crash":
            os.kill(os.getpid(), 11)
        if task == "hang":
            (HERE / "hanging").touch()
            time.sleep(100)
"""

TOO_SOON = """
import pathlib, time
from camrig.system.polyphony import Unavailable

isolated = True

def handles(task):
    return task.startswith("later")

def handle(task):
    with open(pathlib.Path(__file__).with_name("notes"), "a") as notes:
        notes.write(task + "\\n")
    if (early := float(task.split()[1]) - time.time()) > 0:
        raise Unavailable("too soon", after=early + 0.1)
"""


@pytest.fixture
def plug_ins(tmp_path):
    (directory := tmp_path / "handlers").mkdir()
    (directory / "m.py").write_text(PLUG_IN)
    (directory / "notes").touch()
    return directory


def notes(plug_ins):
    return sorted((plug_ins / "notes").read_text().splitlines())


def drained(queue, dead=0):
    wait_until(lambda: queue.counts() == (0, dead), 40, "the queue to drain")


@contextmanager
def worker_process(address, plug_ins, *options):
    command = [CAMRIG, "system", "worker", "--queue", address, "--handlers", plug_ins, *options]
    with psutil.Popen(command) as process:
        try:
            yield process
        finally:
            if process.is_running():
                process.kill()


def test_tasks_run_once_and_enqueue_tasks(any_queue, plug_ins):
    tasks = ["split", *(f"note x{n}" for n in range(30))]
    any_queue.put(tasks)
    with in_background(Worker(any_queue, plug_ins)):
        wait_until(lambda: len(notes(plug_ins)) >= 33, 40)
        drained(any_queue)
    assert notes(plug_ins) == sorted([*tasks, "note 1", "note 2"])


def test_each_way_to_fail_is_recorded_and_spares_the_rest(queue, plug_ins):
    queue.put(["raise", "exit", "hopeless", "crash", "survive", "note a"], attempts=2)
    with in_background(Worker(queue, plug_ins, concurrency=1)):
        drained(queue, dead=4)
    assert {task.text: task.errors for task in queue.dead()} == {
        "raise": ("ValueError: no good",) * 2,
        "exit": ("SystemExit: 3",) * 2,
        "hopeless": ("broken",),
        "crash": ("the handler's process ended with signal 11, Segmentation fault",) * 2,
    }
    assert "note never" not in notes(plug_ins)


def test_a_task_that_says_how_long_to_wait_takes_no_slot_meanwhile(any_queue, plug_ins):
    (plug_ins / "later.py").write_text(TOO_SOON)
    any_queue.put([f"later {time.time() + 4}"], attempts=1)
    with in_background(Worker(any_queue, plug_ins)):
        drained(any_queue)
    assert 1 <= len(notes(plug_ins)) <= 2


def test_a_task_waits_for_its_handler_or_its_storage_without_failing(queue, plug_ins):
    (plug_ins / "broken.py").write_text("def (")
    (plug_ins / "careless.py").write_text("handles = handle = int")
    queue.put(["new", "away"], attempts=1)
    with in_background(Worker(queue, plug_ins)):
        wait_until(lambda: notes(plug_ins).count("away") >= 2)
        assert queue.counts() == (2, 0)
        (plug_ins / "go").touch()
        accepts = "def handles(task): return task == 'new'\n"
        (plug_ins / "a.py").write_text(accepts + "def handle(task): return ['note first']")
        (plug_ins / "z.py").write_text(accepts + "def handle(task): return ['note second']")
        drained(queue)
    assert set(notes(plug_ins)) == {"away", "note first"}


def test_handlers_come_from_entry_points(queue, tmp_path, monkeypatch):
    (tmp_path / "shouting.py").write_text("handles = str.isupper\nhandle = str.lower")
    (info := tmp_path / "shouting-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: shouting\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[camrig.handlers]\nshout = shouting\n")
    monkeypatch.syspath_prepend(tmp_path)
    queue.put(["HI"], attempts=1)
    with in_background(Worker(queue)):
        drained(queue, dead=1)
    assert "None or a list of tasks, not 'hi'" in queue.dead()[0].errors[0]


def test_a_long_task_keeps_its_lease_and_sigterm_hands_it_back(any_address, any_queue, plug_ins):
    any_queue.put(["hold"])
    options = "--lease=3s", "--grace=0", "--concurrency=1"
    with worker_process(any_address, plug_ins, *options) as process:
        wait_until(lambda: notes(plug_ins), 30)
        assert {os.getpriority(os.PRIO_PROCESS, t.id) for t in process.threads()} == {
            max(10, os.nice(0))
        }
        assert any_queue.get(wait=4) == []
        process.terminate()
        assert process.wait(20) == 0
    [delivery] = any_queue.get(wait=1)
    assert (delivery.task.text, delivery.task.errors) == ("hold", ())


def test_a_killed_worker_leaves_no_child_and_loses_no_task(tmp_path, queue, plug_ins):
    queue.put(["hang"])
    with worker_process(
        tmp_path / "queue.db", plug_ins, "--lease=1s", "--concurrency=1"
    ) as process:
        wait_until((plug_ins / "hanging").exists, 30)
        [child] = process.children()
        process.send_signal(signal.SIGKILL)

    def gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(gone)
    assert queue.get(wait=10)[0].task.errors == ()


def test_tasks_taken_ahead_go_back_when_the_work_turns_slow(queue, plug_ins):
    queue.put([*["note"] * 500, *["hold"] * 20])
    with in_background(Worker(queue, plug_ins, concurrency=1, lease=600, grace=0)):
        wait_until(lambda: "hold" in notes(plug_ins), 40)
        taken = []
        wait_until(lambda: taken.extend(queue.get(20, lease=60)) or len(taken) == 19)
    (plug_ins / "go").touch()


def test_a_worker_outlasts_its_broker(tmp_path, plug_ins):
    with running_nats(tmp_path) as nats:
        with Queue(nats.urls[0]) as queue:
            queue.put(["note before"])
        nats.kill(0)
        with Queue(nats.urls[0]) as queue, in_background(Worker(queue, plug_ins)):
            time.sleep(0.3)  # so that it tries in vain first
            nats.start(0)
            wait_until(lambda: notes(plug_ins) == ["note before"], 30)


def test_the_commands(tmp_path, queue, plug_ins):
    def run(*words, status=0, stdin=b""):
        command = [CAMRIG, "system", "queue", *words]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True)
        assert done.returncode == status, done.stderr
        return (done.stderr if status else done.stdout).decode()

    lines = "\ufeffhopeless\r\n\r\nnote é \r\n"
    assert "not UTF-8" in run("put", "--file", "-", stdin=lines.encode("utf-16"), status=2)
    assert run("put", "note a", "--file", "-", stdin=lines.encode()) == "queued 3\n"
    with in_background(Worker(queue, plug_ins)):
        drained(queue, dead=1)
    assert notes(plug_ins) == ["hopeless", "note a", "note é"]
    [letter] = json.loads(run("dead", "--json"))
    assert run("dead") == f"{letter['id']}  hopeless\n  1. broken\n"
    assert 'no dead letter "x"' in run("retry", letter["id"], "x", status=2)
    assert json.loads(run("status", "--json")) == {"pending": 1, "dead": 0}
    assert "no queue at" in run("status", "--queue", "typo.db", status=2)
    assert "nats://HOST:PORT/NAME" in run("status", "--queue", "redis://x", status=2)


def test_with_processes_a_crash_in_any_handler_fails_only_its_task(tmp_path, queue, plug_ins):
    (plug_ins / "a.py").write_text(
        "import os\n"
        "def handles(task): return task in ('quit', 'dict')\n"
        "def handle(task): return {'note key': 1} if task == 'dict' else os._exit(7)"
    )
    queue.put(["quit", "dict", "split", "hopeless"], attempts=1)
    options = "--processes", "--concurrency=1", "--grace=0", "--lease=10m"
    with worker_process(tmp_path / "queue.db", plug_ins, *options) as process:
        drained(queue, dead=3)
        assert notes(plug_ins) == ["hopeless", "note 1", "note 2", "split"]
        queue.put(["hold"])
        wait_until(lambda: "hold" in notes(plug_ins), 30)
        [child] = process.children()
        process.terminate()
        assert process.wait(20) == 0
    assert not child.is_running()
    assert [(each.task.text, each.task.errors) for each in queue.get(9)] == [("hold", ())]
    errors = {task.text: task.errors[0] for task in queue.dead()}
    assert errors["quit"] == "the handler's process ended with status 7"
    assert "None or a list of tasks" in errors["dict"]


LATER = """
import os, pathlib, threading, time
from concurrent.futures import Future

HERE, waiting = pathlib.Path(__file__).parent, []

def handles(task):
    return task.split()[0] in ("later", "release", "quit", "doom")

def handle(task):
    if task.startswith("later"):
        waiting.append((task, future := Future()))
        with open(HERE / "notes", "a") as notes:
            notes.write(task + "\\n")
        return future
    if task == "quit":
        os._exit(7)
    if task == "doom":
        threading.Timer(0.2, os._exit, [8]).start()
        return Future()
    while waiting:
        task, future = waiting.pop()
        if task == "later bad":
            future.set_exception(ValueError("no good"))
        else:
            future.set_result(["note after"])
"""


@pytest.mark.parametrize("processes", [False, True])
def test_a_task_that_returns_a_future_frees_its_place_until_it_ends(queue, plug_ins, processes):
    (plug_ins / "a.py").write_text(LATER)
    queue.put(["later", "later bad"], attempts=1)
    with in_background(Worker(queue, plug_ins, concurrency=1, processes=processes)):
        wait_until(lambda: len(notes(plug_ins)) == 2, 40)
        assert queue.counts() == (2, 0)
        queue.put(["release"])
        drained(queue, dead=1)
    assert notes(plug_ins) == ["later", "later bad", "note after"]
    assert [(t.text, t.errors) for t in queue.dead()] == [("later bad", ("ValueError: no good",))]


def test_a_crash_fails_a_waiting_future_only_if_no_running_task_caused_it(queue, plug_ins):
    (plug_ins / "a.py").write_text(LATER)
    queue.put(["later", "quit"], attempts=1)
    with in_background(Worker(queue, plug_ins, concurrency=1, processes=True)):
        wait_until(lambda: notes(plug_ins) == ["later"] * 2, 40)
        queue.put(["release"])
        drained(queue, dead=1)
        queue.put(["doom"], attempts=1)
        drained(queue, dead=2)
    assert [(t.text, t.errors[0][-8:]) for t in queue.dead()] == [
        ("quit", "status 7"),
        ("doom", "status 8"),
    ]


def test_a_worker_without_libvips_names_the_extra(monkeypatch, caplog, request):
    monkeypatch.setitem(sys.modules, "pyvips", None)
    handlers._has_libvips.cache_clear()
    request.addfinalizer(handlers._has_libvips.cache_clear)
    assert [handlers.Registry().find(f"{kind} x") for kind in ("tile", "evidence")] == [None, None]
    assert caplog.text.count("pip install 'camrig[tiles]'") == 1
