import asyncio
from random import Random

import msgspec
import pytest

from camrig.errors import UsageError
from camrig.system.locations.batches import Batcher, Replay
from camrig.system.locations.journal import SqliteJournal
from camrig.system.locations.tables import Counted, Followed, Person, Tables
from camrig.system.locations.trail import unpack


def contents(tables):
    rows = {p.user: (p.fix, p.trail, p.approved()) for p in tables.rows}
    seen = {k: {tables.rows[slot].user for slot in v} for k, v in tables.followed.items() if v}
    return tables.serial, rows, seen


def test_a_journal_cut_at_each_snapshot_stays_short_and_gives_the_same_tables():
    random, tables, journal = Random(1), Tables(1), []
    batcher = Batcher(tables, 1e9, slack=0)
    for now in range(1, 1500):
        tables.record(Counted(now, 0))
        tables.record(Person(f"1-{now}", 1))
        tables.move(random.choice(tables.rows), (float(now), 1.0, 2.0))
        state = random.choice([True, False, None])
        tables.record(Followed(random.choice(tables.rows[-3:]).user, "2-1", state))
        batch = batcher.take(now)
        if batch.begins_snapshot:
            first = len(journal)
        journal.append(batch.data)
        if batch.ends_snapshot:
            del journal[:first]
        if now % 50 == 0 or batcher.in_snapshot:
            replay = Replay(restored := Tables(1))
            replay.skip()
            for data in journal:
                replay.read(data)
            replay.check()
            assert contents(restored) == contents(tables)
    assert len(journal) < 300


def test_history_keeps_to_its_share_of_memory_and_a_snapshot_drops_what_expired():
    tables = Tables(1, history_size=24 * 10)
    for user in ("1-1", "1-2"):
        tables.record(Person(user, 1))
    person = tables.rows[0]
    for now in range(100):
        tables.move(person, (now, 0, 0))
    assert [fix[0] for fix in unpack(person.trail)] == [95, 96, 97, 98, 99]
    Batcher(tables, retention=2).take(100)
    assert [fix[0] for fix in unpack(person.trail)] == [98, 99]


@pytest.mark.parametrize(
    ("data", "message"), [(msgspec.msgpack.encode((9, 1, [])), "format 9"), (b"\x93", "damaged")]
)
def test_a_journal_that_cannot_be_read_is_refused(data, message):
    with pytest.raises(UsageError, match=message):
        Replay(Tables(1)).read(data)


def test_a_gap_within_a_snapshot_is_made_up_for_only_by_the_next():
    tables = Tables(1)
    for number in range(1, 1201):
        tables.record(Person(f"1-{number}", 1))
    batcher, replay = Batcher(tables, 1e9), Replay(Tables(1))
    first, _, last = (batcher.take(0) for _ in range(3))
    assert (first.begins_snapshot, last.ends_snapshot) == (True, True)
    replay.read(first.data)
    replay.skip()
    replay.read(last.data)
    for _ in range(3):
        with pytest.raises(UsageError, match="lost its snapshot"):
            replay.check()
        replay.read(batcher.take(1e6).data)
    replay.check()


def test_a_sqlite_journal_without_its_snapshot_is_refused(tmp_path):
    async def story():
        journal, tables = SqliteJournal(tmp_path), Tables(1)
        batcher = Batcher(tables, 1e9)
        for user in ("1-1", "1-2"):
            tables.record(Person(user, 1))
            last = await journal.append(batcher.take(0).data, True)
        await journal.acquire(Replay(Tables(1)))
        await journal.trim(last)
        with pytest.raises(UsageError, match="lost its snapshot"):
            await journal.acquire(Replay(Tables(1)))
        await journal.close()

    asyncio.run(story())
