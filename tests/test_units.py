import pytest
from hypothesis import given
from hypothesis import strategies as st

from camrig import units
from camrig.units import parse_duration, parse_rate, parse_share, parse_size


@pytest.mark.parametrize(
    ("parse", "texts", "value"),
    [
        (parse_duration, ["90s", "1m30s", "1m 30s", "1.5 min", "90000ms"], 90),
        (parse_rate, ["1gbit", "1 Gbit/s", "1GBIT", "1000Mbps", "1 Gb/s"], 10**9),
        (parse_size, ["8MB", "8 mb", "8000kB"], 8 * 10**6),
        (parse_size, ["64KiB"], 65536),
        (parse_share, ["50%", "50 %"], 0.5),
    ],
)
def test_as_people_write_them(parse, texts, value):
    assert {parse(text) for text in texts} == {value}


@pytest.mark.parametrize(
    ("parse", "text", "way_out"),
    [
        (parse_rate, "10mbps", "10mbit for bits or 80mbit for bytes"),
        (parse_rate, "10 MB/s", "80mbit"),
        (parse_rate, "900", "900bit .* 7200bit"),
        (parse_rate, "1,5mbit", "like 900kbit"),
        (parse_duration, "5", "5s or 5ms"),
        (parse_duration, "1m30", "1m30s"),
        (parse_duration, "-5s", "like 45ms"),
        (parse_size, "8M", "8MB"),
        (parse_share, "0.1", "0.1% or 10%"),
        (parse_share, "101%", "up to 100%"),
    ],
)
def test_refusals_show_the_way_out(parse, text, way_out):
    with pytest.raises(ValueError, match=way_out):
        parse(text)


@given(st.integers(1, 10**12))
def test_round_trips(number):
    assert parse_rate(units.format_rate(number)) == number
    assert parse_size(units.format_size(number)) == number
    assert parse_duration(units.format_duration(number / 10**6)) == number / 10**6
    share = parse_share(f"{number % 10**6 / 10**4}%")
    assert parse_share(units.format_share(share)) == share


def test_a_share_is_rounded_up_only_if_it_is_not_whole():
    assert [units.share_of(25, share) for share in (0.001, 0.28, 0.29, 1)] == [1, 7, 8, 25]
