"""One contract for every back end, and a model of a channel that restarts and forgets."""

import tempfile
import time
import uuid

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from camrig.system import streams
from camrig.system.service.aws import client
from camrig.system.streams import Item
from camrig.system.streams.backends.s3 import S3
from tests.support import wait_until
from tests.system.moto import aws, moto_endpoint  # noqa: F401
from tests.system.streams.servers import cli


@pytest.fixture
def bucket(aws):  # noqa: F811
    name, s3 = uuid.uuid4().hex, client("s3", aws)
    s3.create_bucket(Bucket=name)
    return name, lambda: s3.list_objects_v2(Bucket=name).get("Contents", [])


@pytest.fixture(params=["ring", "sqlite", "s3", "null"])
def backend(request):
    if request.param == "s3":
        return f"s3://{request.getfixturevalue('bucket')[0]}/site"
    return request.param


def kept(items, backend):
    """What a back end must return once memory no longer has it."""
    return [] if backend == "null" else items


def by_time(items):
    return sorted(items, key=lambda item: item.timestamp)


ITEMS = [Item(n * 7 % 500, bytes([n % 256]) * n, n % 64) for n in range(1000)]


def test_order_and_restart(tmp_path, backend):
    with streams.open(tmp_path) as store:
        store.channel("c", backend=backend).put_many(ITEMS)
        assert store.channel("c").get() == by_time(ITEMS)
    for readonly in (True, False):
        with streams.open(tmp_path, readonly=readonly) as store:
            channel = store.channel("c")
            assert channel.get() == kept(by_time(ITEMS), backend)
            assert channel.get(100, 103, limit=5) == kept(by_time(ITEMS)[200:205], backend)
            assert channel.info().count == channel.verify().sound == len(kept(ITEMS, backend))
            if backend != "null":
                assert list(channel.follow(timeout=0)) == ITEMS


def test_one_get_spans_storage_and_memory(tmp_path, backend):
    with streams.open(tmp_path, memory=100_000) as store:
        channel = store.channel("c", backend=backend)
        items = [Item(n // 3, bytes(1000)) for n in range(300)]
        channel.put_many(items)
        found = channel.get()
        assert found == items[-len(found) :]
        assert len(found) in (range(10, 30) if backend == "null" else [300])


def test_retention(tmp_path, backend):
    now, hour = time.time_ns(), 3600 * 10**9
    items = [Item(now + n, bytes(1000)) for n in range(300)]
    with streams.open(tmp_path) as store:
        store.channel("sized", backend=backend, max_size="100kB").put_many(items)
        aged = store.channel("aged", backend=backend, max_age="30m")
        aged.put(b"old", now - hour)
        assert aged.get() == []
        wait_until(lambda: aged.info().count == 0, what="the old item to be deleted")
        aged.put(items[0].data, now)
    with streams.open(tmp_path) as store:
        found = store.channel("sized").get()
        assert found == kept(items[-len(found) :], backend)
        assert backend == "null" or 75_000 < store.channel("sized").info().size < 107_000
        assert store.channel("aged").get() == kept(items[:1], backend)


def test_sealed_segments_move_to_the_bucket_and_expire_there(local, tmp_path, bucket):
    name, objects = bucket
    channel = local.channel("c", backend=f"s3://{name}", max_size="80kB")
    for _ in range(2):
        channel.put_many([bytes(1000)] * 100)
        wait_until(lambda: objects() and len(list(tmp_path.rglob("*.log"))) <= 1, 20)
    wait_until(lambda: sum(found["Size"] for found in objects()) <= 86_000)
    assert channel.verify().sound == channel.info().count > 60
    channel.delete()
    assert objects() == []


def test_segments_wait_for_a_missing_bucket(tmp_path, aws):  # noqa: F811
    with streams.open(tmp_path) as store:
        store.channel("c", backend="s3://made-later").put(b"kept", 1)
    client("s3", aws).create_bucket(Bucket="made-later")
    for logs in (1, 0):
        assert len(list(tmp_path.rglob("*.log"))) == logs
        with streams.open(tmp_path) as store:
            assert store.channel("c").get() == [Item(1, b"kept")]


@pytest.mark.parametrize("pickling", [[], ["none", "jpeg"]])
def test_a_channel_opens_and_takes_puts_while_its_bucket_is_away(
    tmp_path, bucket, monkeypatch, pickling
):
    def away(*_):
        raise OSError("no route to the bucket")

    with streams.open(tmp_path) as store:
        store.channel("c", backend=f"s3://{bucket[0]}", pickling=pickling).put(b"old", 1)
    monkeypatch.setattr(S3, "_errors", away)
    with streams.open(tmp_path) as store:
        store.channel("c").put(b"new", 10**12)
        assert store.channel("c").get(10**12) == [Item(10**12, b"new")]
        with pytest.raises(streams.StorageError, match="no route"):
            store.channel("c").get()


def test_a_channel_is_not_deleted_until_its_objects_are(tmp_path, bucket, monkeypatch):
    def away(*_):
        raise OSError("no route to the bucket")

    name, objects = bucket
    with streams.open(tmp_path) as store:
        store.channel("c", backend=f"s3://{name}").put(b"old", 1)
    with streams.open(tmp_path) as store:
        with monkeypatch.context() as patch:
            patch.setattr(S3, "_errors", away)
            with pytest.raises(streams.StorageError, match="delete it again"):
                store.channel("c").delete()
        assert objects()
        store.channel("c").delete()
    assert objects() == []


def test_serve_refuses_a_back_end_that_no_channel_could_have(tmp_path):
    done = cli("serve", "--data", tmp_path, "--listen", ":0", "--backend", "s3://")
    assert (done.returncode, "names no bucket" in done.stderr) == (2, True)


class Model(RuleBasedStateMachine):
    """The channel is always a suffix, by arrival, of what was put; retention says how long."""

    LIMIT = 6000

    @initialize(backend=st.sampled_from(["ring", "sqlite"]), limited=st.booleans())
    def make(self, backend, limited):
        self.directory, self.put, self.limited = tempfile.TemporaryDirectory(), [], limited
        self.store = streams.open(self.directory.name, memory=8000)
        self.store.channel("c", backend=backend, max_size=self.LIMIT if limited else None)

    @rule(new=st.lists(st.tuples(st.integers(0, 30), st.integers(0, 300)), max_size=40))
    def put_some(self, new):
        items = [Item(t, b"%d" % len(self.put) + bytes(size)) for t, size in new]
        self.store.channel("c").put_many(items)
        self.put += items

    @rule()
    def restart(self):
        self.store.close()
        self.store = streams.open(self.directory.name, memory=8000)

    def steadily(self, read):
        """What is held, and what was read meanwhile. Retention also runs in the background."""
        channel = self.store.channel("c")
        while True:
            count, found = channel.info().count, read(channel)
            if channel.info().count == count:
                return self.put[len(self.put) - count :], found

    @rule(lower=st.integers(0, 31), upper=st.integers(0, 31), limit=st.none() | st.integers(0, 9))
    def get(self, lower, upper, limit):
        held, found = self.steadily(lambda channel: channel.get(lower, upper, limit=limit))
        assert found == [i for i in by_time(held) if lower <= i.timestamp < upper][:limit]

    @invariant()
    def only_retention_forgets(self):
        held, found = self.steadily(lambda channel: list(channel.follow(timeout=0)))
        assert found == held
        size = self.store.channel("c").info().size
        assert held == self.put or (self.limited and size > self.LIMIT * 0.7)
        assert not self.limited or size < self.LIMIT * 1.1

    def teardown(self):
        if hasattr(self, "store"):
            self.store.close()
            self.directory.cleanup()


TestModel = Model.TestCase
TestModel.settings = settings(max_examples=25, stateful_step_count=20)
