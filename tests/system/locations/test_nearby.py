from array import array
from random import Random

import pytest

from camrig.system.locations.geo import distance
from camrig.system.locations.nearby import Map


@pytest.mark.parametrize("centre", [(0, 180), (0, -179.99), (90, 0), (-89.9, 33), (63, 10)])
def test_it_agrees_with_measuring_everybody(centre):
    random, chart, places = Random(1), Map(), {}
    for _ in range(10_000):
        slot, spread = chart.add(), random.choice([0.05, 1, 200])
        north = max(-90, min(90, random.gauss(centre[0], spread)))
        east = (random.gauss(centre[1], spread * random.choice([1, 99])) + 180) % 360 - 180
        if random.random() < 0.9:
            chart.put(slot, north, east)
            places[slot] = distance(centre, (north, east))
    for among in (None, array("q", range(0, 10_000, 7)), array("q")):
        visible = sorted(places[n] for n in (places if among is None else among) if n in places)
        for metres, count in [(0, 5), (3000, 1000), (2e5, 1), (2e5, 100), (3e7, 9000)]:
            found = chart.nearest(centre, metres, count, among)
            expected = [apart for apart in visible if apart <= metres + 1e-6][:count]
            assert [places[slot] for _, slot in found] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("place", [(90, 180), (-90, -180), (0, 180), (0, -180), (1 / 3, -1 / 3)])
def test_somebody_is_within_no_distance_of_their_own_place_until_removed(place):
    chart = Map()
    chart.put(chart.add(), *place)
    assert [slot for _, slot in chart.nearest(place, 0, 1, None)] == [0]
    chart.remove(0)
    assert chart.nearest(place, 3e7, 1, None) == []


def test_an_empty_map_has_nobody():
    assert Map().nearest((0, 0), 1e7, 5, None) == []
