from random import Random

from msgspec.structs import astuple

from camrig.system.locations.protocol import parse, plain_update

NUMBERS = ["0", "-0", "7", "-7.25", "90", "90.000001", "-180", "181", "1799066680.1234567", "01"]
NUMBERS += [".5", "5.", "-", "", "1.2.3", "1,2", "1e3", "null", "9" * 18, "1" + "0" * 18, "9" * 400]


def test_the_short_cut_for_updates_reads_a_line_as_the_grammar_does_or_not_at_all():
    random, taken = Random(1), 0
    for _ in range(20_000):
        north, east, *rest = random.choices(NUMBERS[:4] * 5 + NUMBERS, k=random.randint(2, 5))
        line = " ".join([f'update user "1-23" [{north} {east}]', *rest])
        line += random.choice(["", "", "\r", " "])
        if plain := plain_update(line.encode()):
            assert parse(line) == ("update", astuple(plain)), line
            taken += 1
    assert taken > 2000
