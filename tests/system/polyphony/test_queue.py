"""One contract for the three back ends, then what is particular to each."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from camrig.errors import UsageError
from camrig.system.polyphony import Queue, Unavailable
from camrig.system.polyphony.lanes import open_lane
from camrig.system.polyphony.queue import MAX_TASK
from tests.support import wait_until


def take(queue, count, lease=60):
    taken = []

    def enough():
        with suppress(Unavailable):
            taken.extend(queue.get(count - len(taken), lease=lease, wait=0.1))
        return len(taken) == count

    wait_until(enough, 40, f"{count} tasks")
    return taken


def texts(deliveries):
    return sorted(delivery.task.text for delivery in deliveries)


def settles_at(queue, pending, dead):
    wait_until(lambda: queue.counts() == (pending, dead), what=f"{pending} pending, {dead} dead")


def test_tasks_come_out_in_bulk_as_they_went_in(any_queue):
    odd = ["", "two\nlines", "\0\uffff\ufffe😀", "'; DROP TABLE tasks; --", "same", "same"]
    tasks = [*odd, *(str(n) * (MAX_TASK - 2) for n in range(6)), *map(str, range(25))]
    ids = any_queue.put(tasks)
    assert any_queue.counts() == (len(tasks), 0)
    taken = take(any_queue, len(tasks))
    assert {each.task.id: each.task.text for each in taken} == dict(zip(ids, tasks, strict=True))
    assert any_queue.get(10) == []
    assert any_queue.counts() == (len(tasks), 0)
    any_queue.delete(taken[5:])
    settles_at(any_queue, 5, 0)


def test_a_lease_runs_out_unless_renewed_and_a_stale_receipt_harms_no_other_task(any_queue):
    any_queue.put(["kept"])
    any_queue.hide(take(any_queue, 1, lease=2), 60)
    any_queue.put(["dropped"])
    began = time.monotonic()
    stale = take(any_queue, 1, lease=2)
    again = take(any_queue, 1)
    assert time.monotonic() - began > 1.9
    assert texts(again) == ["dropped"]
    assert any_queue.get(10) == []
    any_queue.delete(again)
    settles_at(any_queue, 1, 0)
    any_queue.put(["newer"])
    any_queue.hide(stale, 60)
    any_queue.delete(stale)
    assert texts(take(any_queue, 1)) == ["newer"]
    assert any_queue.counts() == (2, 0)


def test_handing_back_is_no_failure(any_queue):
    any_queue.put(["a"], attempts=1)
    for _ in range(5):
        [delivery] = take(any_queue, 1)
        assert delivery.task.errors == ()
        any_queue.hide([delivery], 0)
    assert any_queue.counts() == (1, 0)


def test_failures_make_a_dead_letter_that_can_be_listed_and_retried(any_queue):
    [id] = any_queue.put(["a"], attempts=2)
    began = time.monotonic()
    assert not any_queue.fail(take(any_queue, 1)[0], "first")
    assert any_queue.fail(take(any_queue, 1)[0], "second \udcff")
    assert time.monotonic() - began > 1
    any_queue.put(["b"])
    assert any_queue.fail(take(any_queue, 1)[0], "x" * 10**6, final=True)
    settles_at(any_queue, 0, 2)
    for _ in range(2):
        a, b = any_queue.dead()
        assert (a.id, a.text, a.errors, b.text) == (id, "a", ("first", r"second \udcff"), "b")
    assert [task.text for task in any_queue.retry([id, "unknown"])] == ["a"]
    [again] = take(any_queue, 1)
    assert (again.task.id, again.task.errors, again.task.attempts) == (id, (), 2)
    settles_at(any_queue, 1, 1)
    assert [task.text for task in any_queue.retry()] == ["b"]


def test_a_foreign_message_is_dead_lettered(any_address, any_queue):
    with closing(open_lane(any_address, "tasks")) as lane:
        lane.put([b'[2,"id","of the future",3]'])
    wait_until(lambda: any_queue.get(1, wait=0.1) == [] and any_queue.counts() == (0, 1))
    [task] = any_queue.dead()
    assert "of the future" in task.text
    assert "version" in task.errors[0]


def test_one_bad_task_stores_none(queue):
    for bad, message in ("x" * (MAX_TASK + 1), "limit"), ("\udcff", "Unicode"), (b"x", "str"):
        with pytest.raises(UsageError, match=message):
            queue.put(["good", bad])
    assert queue.counts() == (0, 0)


def test_rivals_that_start_together_never_share_a_task(tmp_path):
    def rival(number):
        with Queue(tmp_path / "queue.db") as queue:
            queue.put(f"{number}-{n}" for n in range(300))
            return [t for got in iter(lambda: queue.get(7, lease=60), []) for t in texts(got)]

    with ThreadPoolExecutor(6) as pool:
        taken = [text for each in pool.map(rival, range(6)) for text in each]
    assert len(taken) == len(set(taken)) == 1800


def test_another_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "mine.db")) as db:
        db.execute("CREATE TABLE tasks (title)")
    before = path.read_bytes()
    with pytest.raises(UsageError, match="another program"):
        Queue(path)
    assert path.read_bytes() == before


def test_nats_keeps_its_tasks_when_one_of_three_servers_dies(nats_cluster):
    hosts = ",".join(f"127.0.0.1:{port}" for port in nats_cluster.ports)
    tasks = sorted(map(str, range(3000)))

    def ready():
        with suppress(Unavailable):
            return queue.counts()

    with Queue(f"nats://{hosts}/three") as queue:
        wait_until(ready, 40)
        queue.put(tasks)
        nats_cluster.kill(0)
        assert texts(take(queue, len(tasks))) == tasks


def test_sqs_sends_again_the_part_of_a_batch_that_failed(aws, monkeypatch):
    with Queue("sqs://partly") as queue:
        client = queue._tasks._client
        send, fault = client.send_message_batch, {"SenderFault": False, "Code": "InternalError"}

        def all_but_the_last(QueueUrl, Entries):
            send(QueueUrl=QueueUrl, Entries=Entries[:-1] or Entries)
            return {"Failed": [{"Id": Entries[-1]["Id"], **fault}] * (len(Entries) > 1)}

        monkeypatch.setattr(client, "send_message_batch", all_but_the_last)
        queue.put(list("abcdefghijkl"))
        assert texts(take(queue, 12)) == list("abcdefghijkl")
        assert queue.counts().pending == 12
        fault["SenderFault"] = True
        with pytest.raises(Unavailable, match="refused 1"):
            queue.put(["m", "n"])


@pytest.mark.parametrize("name", [":memory:", "file:q?mode=memory"])
def test_every_path_is_a_file_that_keeps_its_tasks(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with Queue(name) as queue:
        queue.put(["a"])
    with Queue(name) as queue:
        assert queue.counts() == (1, 0)


def test_a_damaged_file_is_named(tmp_path):
    with Queue(path := tmp_path / "queue.db") as queue:
        queue.put(map(str, range(3000)))
    data = path.read_bytes()
    path.write_bytes(data[:32768].ljust(len(data), b"x"))
    with pytest.raises(UsageError, match=r"queue\.db.*malformed"), Queue(path) as queue:
        queue.get(3000)
