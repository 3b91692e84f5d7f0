import random

import pytest

from camrig.system.swank.board import APART, LEASE, LIFETIME, PER_CAMERA, RAISED_FOR, Board
from camrig.system.swank.sighting import Sighting


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(clock):
    return Board(5, clock=clock)


def sighting(id, threat=0.5, camera=None):
    return Sighting(str(id), camera or f"camera-{id}", 0, 1, threat, b"jpeg")


def decide(board, id, suspicious):
    return [board.vote(f"spotter-{n}", str(id), suspicious) for n in range(5)][-1]


def test_the_worst_comes_first_and_once(board):
    for id, threat in enumerate([0.2, 0.9, 0.5]):
        board.add(sighting(id, threat))
    assert [one.id for one in iter(lambda: board.next("ann"), None)] == ["1", "2", "0"]


def test_a_reloaded_page_resumes(board):
    board.add(sighting(1))
    assert board.next("ann") == board.next("ann", resume=True) == sighting(1)
    board.vote("ann", "1", True)
    assert board.next("ann", resume=True) is None


def test_repeated_and_stale_votes_are_discarded(board):
    board.add(sighting(1))
    assert [bool(board.vote("ann", "1", False)) for _ in range(5)] == [True] + [False] * 4
    cases = [board.vote(name, "1", name != "b") for name in "bcdef"]
    assert (len(cases[3].votes), cases[3].suspicious, cases[4]) == (5, True, None)


def test_the_array_grows_with_the_spotters_and_shrinks_with_decisions(board):
    for id in range(100):
        board.add(sighting(id))
    shown = {f"s{n}": board.next(f"s{n}") for n in range(50)}
    assert board.sizes() == (90, 10)
    for name, one in shown.items():
        board.vote(name, one.id, True)
    assert (board.sizes(), board.counts["confirmed"]) == ((90, 0), 10)


def test_five_spotters_decide_the_worst_of_a_thousand(board):
    chance = random.Random(1)
    for id in chance.sample(range(1000), 1000):
        board.add(sighting(id, id / 1000))
    decided = []
    for name in (name for _ in range(20) for name in chance.sample("abcde", 5)):
        case = board.vote(name, board.next(name).id, True)
        decided += [int(case.sighting.id)] * (len(case.votes) == 5)
    assert decided == list(range(999, 979, -1))


def test_the_place_of_a_spotter_who_left_is_given_away(board, clock):
    board.add(sighting(1))
    assert [bool(board.next(name)) for name in "abcdef"] == [True] * 5 + [False]
    clock.now += LEASE + 1
    assert board.next("f")


def test_a_camera_that_keeps_being_dismissed_needs_more_for_a_while(board, clock):
    for id in range(3):
        board.add(sighting(id, 0.3, "scarecrow"))
        decide(board, id, False)
        clock.now += APART
    for one in [sighting(3, 0.3, "scarecrow"), sighting(4, 0.6, "scarecrow"), sighting(5, 0.2)]:
        board.add(one)
    assert [one.id for one in iter(lambda: board.next("ann"), None)] == ["4", "5"]
    clock.now += RAISED_FOR
    assert board.threshold("scarecrow") is None


def test_no_number_of_dismissals_hides_a_grave_threat(board, clock):
    for id in range(3):
        board.add(sighting(id, 0.9, "gate"))
        decide(board, id, False)
        clock.now += APART
    board.add(sighting(3, 0.9, "gate"))
    assert board.threshold("gate")
    assert board.next("ann").id == "3"


@pytest.mark.parametrize("gap", [2, 86_400], ids=["one lorry", "a lorry a day"])
def test_a_passing_lorry_does_not_blind_a_camera_to_people(board, clock, gap):
    for id in range(5):
        clock.now += gap
        board.add(sighting(id, 0.8, "gate"))
        decide(board, id, False)
        assert board.threshold("gate") is None


def test_a_busy_camera_keeps_its_worst_threat_beside_trifles_that_have_votes(board):
    for id, threat in enumerate([0.1, 0.1, 0.9, 0.1, 0.1]):
        board.add(sighting(id, threat, "busy"))
        if id < 2:
            board.vote("ann", str(id), False)
    assert (sum(board.sizes()), board.next("bob").id) == (PER_CAMERA, "2")


def test_a_busy_camera_keeps_the_sighting_that_has_votes(board, clock):
    for id in range(500):
        board.add(sighting(id, camera="busy"))
        board.vote("ann", "0", True)
    assert (sum(board.sizes()), board.next("bob").id) == (PER_CAMERA, "0")
    clock.now += LIFETIME
    assert board.sizes() == (0, 0)


def test_a_busy_camera_takes_nothing_from_a_spotter_who_is_still_looking(board, clock):
    shown = {}
    for id in range(5):
        board.add(sighting(id, 0.2 + id / 10, "busy"))
        shown |= {name: board.next(name) for name in (f"{id}-{n}" for n in range(5))}
        clock.now += 2
    assert all(board.vote(name, one.id, True) for name, one in shown.items())
    assert board.counts["confirmed"] == 5


def test_pictures_are_bounded():
    board = Board(5, max_bytes=10)
    for id in range(5):
        board.add(sighting(id))
    assert [one.id for one in iter(lambda: board.next("ann"), None)] == ["3", "4"]


def test_a_flood_of_pictures_drops_neither_the_worst_nor_one_that_is_looked_at():
    board = Board(5, max_bytes=400)
    board.add(sighting("shown", 0.1))
    board.next("ann")
    board.add(sighting("worst", 0.9))
    for id in range(1000):
        board.add(sighting(id, 0.3))
        assert sum(board.sizes()) <= 100
    assert board.vote("ann", "shown", True)
    assert board.next("bob").id == "worst"
