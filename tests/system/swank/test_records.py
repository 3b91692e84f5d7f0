import itertools
import random

from hypothesis import given
from hypothesis import strategies as st

from camrig.system.swank.records import BLOCK, MAGIC, MAX_UNFINISHED, Assembler, blocks

RECORDS = st.integers(1, 4 * BLOCK).map(lambda size: random.Random(size).randbytes(size))
GARBAGE = st.lists(st.binary(min_size=1) | st.just(MAGIC) | RECORDS, min_size=1, max_size=3)


def feed(data, step):
    assembler = Assembler()
    results = [assembler.feed(data[at : at + step]) for at in range(0, len(data), step)]
    return [record for found, _ in results for record in found], sum(n for _, n in results)


@given(st.lists(RECORDS, max_size=5), st.integers(500, 3 * BLOCK))
def test_writers_may_interleave(records, step):
    turns = itertools.zip_longest(*map(blocks, records), fillvalue=b"")
    found, skipped = feed(b"".join(itertools.chain(*turns)), step)
    assert (sorted(found), skipped) == (sorted(records), 0)


@given(RECORDS, GARBAGE.map(b"".join), st.integers(0, 5 * BLOCK), st.integers(500, 3 * BLOCK))
def test_garbage_anywhere_costs_at_most_the_record_it_hits(victim, garbage, at, step):
    data = b"".join(blocks(victim))
    found, skipped = feed(data[:at] + garbage + data[at:] + blocks(b"next")[0], step)
    assert found in ([victim, b"next"], [b"next"])
    assert skipped >= len(garbage)
    if at % BLOCK == 0 or at >= len(data):
        assert found == [victim, b"next"]


@given(st.integers(0, 3 * BLOCK - 1))
def test_a_record_cut_short_does_not_hold_up_the_next(length):
    cut = b"".join(blocks(b"x" * 2 * BLOCK))[:length]
    assert Assembler().feed(cut + blocks(b"next")[0]) == ([b"next"], length % BLOCK)


@given(st.integers(0, 2 * BLOCK - 1))
def test_a_flipped_bit_is_never_delivered(at):
    data = bytearray(b"".join(blocks(b"x" * BLOCK)))
    data[at] ^= 4
    assert Assembler().feed(bytes(data))[0] == []


def test_abandoned_records_are_forgotten():
    assembler = Assembler()
    records = [blocks(bytes([n]) * BLOCK) for n in range(MAX_UNFINISHED + 1)]
    assembler.feed(b"".join(first for first, _ in records))
    assert assembler.feed(records[0][1] + records[1][1])[0] == [b"\1" * BLOCK]
