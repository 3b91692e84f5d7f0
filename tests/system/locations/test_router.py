from random import Random

import pytest

from camrig.system.locations.directory import Entry
from camrig.system.locations.geo import distance
from camrig.system.locations.router import Router


@pytest.mark.parametrize("centre", [(0, 0), (0, 180), (89, 0)])
def test_a_walker_has_the_zones_in_order_at_every_step(centre):
    random, router, orders = Random(1), Router([], None, 1, 1), set()

    def near(place, degrees):
        north, east = (random.gauss(axis, degrees) for axis in place)
        return min(north, 90), (east + 180) % 360 - 180

    router.zones.update({id: Entry(id, "", near(centre, 0.3), []) for id in range(1, 5)})
    place = centre
    for _ in range(3000):
        place = near(place, 0.02)
        order = sorted(router.zones, key=lambda id: distance(place, router.zones[id].at))
        assert router.by_distance(place) == order
        orders.add(tuple(order))
    assert len(orders) > 2
