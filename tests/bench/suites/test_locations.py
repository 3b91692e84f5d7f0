import msgspec
import pytest

from camrig.bench.suites.locations import reports as r
from camrig.bench.suites.locations.checks import (
    MovesInOrder,
    PositionsFresh,
    SparesTakeOver,
    UsersKept,
    ZonesKeepServing,
)
from camrig.emulator.effects import Drop, PowerOff, Signal, Suspend
from camrig.emulator.events import Reported
from tests.bench.records import ZERO, Story
from tests.rigs import camrig
from tests.support import require

A, B, C = (1.0, 0.0), (2.0, 0.0), (3.0, 0.0)


def test_the_bundled_scenario_passes(tmp_path):
    done = camrig("run", "locations", "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.soak
@pytest.mark.timeout(300)
def test_the_bundled_scenario_passes_with_hot_spares(tmp_path):
    require("nats-server")
    done = camrig("run", "locations-ha", "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def verdict(tmp_path):
    """Zones 1 and 2 are parted from 10 s to 30 s."""

    def verdict(check, *reports, effect=None):
        story = Story(tmp_path)
        known = [
            r.Listed(1, ["nvr"]),
            r.Listed(2, ["desk"]),
            *(r.Sent("1-1", p) for p in (A, B, C)),
        ]
        for report in [*known, *reports]:
            at = getattr(report, "end", ZERO) - ZERO
            at, report = report if isinstance(report, tuple) else (at, report)
            story.add(at, Reported("desk/guards", msgspec.to_builtins(report)))
        effect = effect or Drop(("nvr",), ("desk",))
        return story.fault(10, 30, effect).finish().judged_by(check).verdict

    return verdict


def updated(place, zone, at):
    return r.Updated("1-1", place, zone, ZERO + at)


def fetched(place, at):
    return r.Fetched("1-1", place, ZERO + at, ZERO + at)


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([], "inconclusive"),
        ([updated(B, 1, 5), fetched(B, 6)], "pass"),
        ([updated(B, 1, 5), fetched(C, 6)], "pass"),  # stored, but not yet acknowledged
        ([updated(B, 1, 5), fetched(None, 6)], "fail"),
        ([updated(B, 1, 5), fetched((9.0, 9.0), 6)], "fail"),
        ([updated(B, 2, 10), fetched(A, 14)], "fail"),  # the visited zone is alive
        ([updated(B, 2, 12), fetched(A, 31)], "fail"),
    ],
)
def test_positions_fresh_forgives_nothing_in_a_partition(verdict, reports, expected):
    assert verdict(PositionsFresh(), updated(A, 1, 1), *reports) == expected


@pytest.mark.parametrize(
    ("effect", "last", "expected"),
    [
        (Signal("desk/db"), updated(B, 2, 9.9), "pass"),  # what is given up
        (PowerOff("desk"), updated(B, 2, 9.9), "pass"),
        (Signal("desk/db"), updated(B, 2, 5), "fail"),  # home had time to hear
        (Suspend("desk/db"), updated(B, 2, 9.9), "fail"),
        (Signal("nvr/db"), updated(B, 2, 9.9), "fail"),  # it was home that died
        (Signal("nvr/db"), updated(B, 1, 9.9), "fail"),  # no visitor
    ],
)
def test_positions_fresh_forgives_the_death_of_the_visited_zone(verdict, effect, last, expected):
    reports = updated(A, 1, 1), last, fetched(A, 14)
    assert verdict(PositionsFresh(), *reports, effect=effect) == expected


def test_positions_fresh_takes_a_zone_with_a_spare_for_alive(verdict):
    reports = r.Listed(2, ["desk", "gate-1"]), updated(A, 1, 1), updated(B, 2, 10), fetched(A, 14)
    assert verdict(PositionsFresh(), *reports, effect=Signal("desk/db")) == "fail"


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([], "inconclusive"),
        ([r.Held("1-1", ["2-1"])], "pass"),
        ([r.Held("1-1", [])], "fail"),
        ([r.Held("1-1", None)], "fail"),
        ([r.Held("1-1", ["2-1"]), r.Registered("1-1")], "fail"),
    ],
)
def test_users_kept(verdict, reports, expected):
    made = r.Registered("1-1"), r.Subscribed("2-1", "1-1")
    assert verdict(UsersKept(hosts=["desk"]), *made, *reports) == expected


@pytest.mark.parametrize(
    ("places", "expected"), [([], "inconclusive"), ([A, C], "pass"), ([A, C, B], "fail")]
)
def test_moves_in_order(verdict, places, expected):
    assert verdict(MovesInOrder(), *(r.Saw("2-1", "1-1", place) for place in places)) == expected


@pytest.mark.parametrize(
    ("acknowledged", "notified", "expected"),
    [(40, 40, "pass"), (20, 40, "fail"), (40, 20, "fail"), (0, 0, "inconclusive")],
)
def test_zones_keep_serving(verdict, acknowledged, notified, expected):
    reports = [updated(A, 1, at) for at in range(acknowledged)]
    reports += [(at, r.Saw("1-1", "1-1", A)) for at in range(notified)]
    assert verdict(ZonesKeepServing(), r.Posted("1-1", "gate-1"), *reports) == expected


@pytest.mark.parametrize(
    ("effect", "back", "expected"),
    [
        (Signal("nvr/locations"), 14, "pass"),
        (Signal("nvr/locations"), 16, "fail"),
        (PowerOff("nvr"), 16, "pass"),
        (PowerOff("nvr"), 30, "fail"),
        (Signal("desk/locations"), 14, "inconclusive"),  # it has no spare
    ],
)
def test_spares_take_over(verdict, effect, back, expected):
    reports = r.Listed(1, ["nvr", "gate-1"]), *(updated(A, 1, at) for at in range(back, 40))
    assert verdict(SparesTakeOver(with_nats=10), *reports, effect=effect) == expected
