import pytest

from camrig.system.swank.board import PER_CAMERA, Board
from camrig.system.swank.sighting import Sighting, Vote


def board_of(*entries, alerts=None, **options):
    """Sightings are numbered from 0, in the order of these (camera, threat) pairs."""
    board = Board([].append if alerts is None else alerts.append, **options)
    for number, (camera, threat) in enumerate(entries):
        board.add(Sighting(str(number), camera, 0, 1, threat, b"0123456789"))
    return board


def shown(board, spotter):
    return [int(sighting.id) for sighting in iter(lambda: board.next(spotter), None)]


def test_each_spotter_sees_every_camera_before_any_twice_and_the_worst_first():
    board = board_of(("gate", 0.8), ("yard", 0.2), ("gate", 0.9), ("door", 0.5))
    assert shown(board, "ann") == shown(board, "bob") == [2, 3, 1, 0]


def test_a_sighting_judged_twice_is_shown_once():
    board = board_of(("gate", 0.5))
    board.add(board.next("ann"))
    assert board.next("ann") is None


def test_the_oldest_sightings_make_room():
    busy = board_of(("yard", 0.9), *[("gate", 0.5)] * (PER_CAMERA + 1))
    assert shown(busy, "ann") == [0, *range(2, PER_CAMERA + 2)]
    assert shown(board_of(("a", 0.9), ("b", 0.5), ("c", 0.1), max_bytes=25), "ann") == [1, 2]


@pytest.mark.parametrize(("ayes", "alerted"), [(2, []), (3, ["0"])])
def test_five_different_spotters_decide(ayes, alerted):
    alerts = []
    board = board_of(("gate", 0.5), alerts=alerts)
    for number in range(5):
        assert board.worst("late")
        assert board.vote(Vote(f"spotter-{number}", "0", number < ayes))
        assert not board.vote(Vote(f"spotter-{number}", "0", True))
    assert [alert.id for alert in alerts] == alerted
    assert board.worst("late") is None
