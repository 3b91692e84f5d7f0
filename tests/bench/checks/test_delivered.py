import pytest

from camrig import Delivered
from camrig.emulator import events as e
from camrig.emulator.effects import Isolate, ShutDown
from tests.bench.footage import NVR, Film, frames


@pytest.fixture
def film(tmp_path):
    return Film(tmp_path).watch(0, 60)


@pytest.fixture
def ramp(film):
    """gate-2 comes on at 30 s."""
    film.add(-1, e.FaultBegan(9, "ramp", "ramp to gate-2", [ShutDown("gate-2")]))
    return film.add(30, e.FaultEnded(9))


def judged(film, first, second, **options):
    for camera, fates in (("gate-1", first), ("gate-2", second)):
        if fates:
            film.turns(camera, *fates)
    return film.finish().judged_by(Delivered(**options))


STEADY = [(0, "sent")]
SLOW = [(0, "sent"), (40, "dropped"), (43, "sent")]


def test_the_share_is_of_each_camera(film):
    result = judged(film, STEADY, SLOW, max_dropped="4%")
    assert result.verdict == "fail"
    assert result.evidence == ["gate-2 could not deliver 5.0% of its frames from 0.0 s to 60.0 s"]
    assert film.judged_by(Delivered(max_dropped="5%")).verdict == "pass"


def test_video_over_udp_cannot_pass(film):
    film.add(0, e.Turns([e.Turn("gate-2", "main", NVR, 1, frames(0, 0).start, "sent", udp=True)]))
    result = judged(film, STEADY, None)
    assert (result.verdict, result.evidence) == ("inconclusive", ["gate-2"])
    assert "UDP" in result.detail


@pytest.mark.parametrize("first", [STEADY, None])
def test_a_camera_that_nobody_asked_proves_nothing(film, first):
    assert judged(film, first, None).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("until", "fates", "verdict"),
    [
        (50, STEADY, "pass"),
        (10, STEADY, "fail"),  # over UDP the camera sends on
        (10, [(0, "sent"), (10, "ended")], "inconclusive"),
    ],
)
def test_a_client_that_hangs_or_leaves_did_not_take_the_camera(tmp_path, until, fates, verdict):
    film = Film(tmp_path).watch(0, until).watch(until, 60, cameras=0b01)
    result = judged(film, STEADY, fates)
    assert result.verdict == verdict
    assert all(line.startswith("gate-2") for line in result.evidence)


def test_a_pause_that_a_fault_caused_is_no_hang(tmp_path):
    film = Film(tmp_path).watch(0, 10).watch(10, 50, cameras=0b01).watch(50, 60)
    assert judged(film.fault(10, 40, Isolate("gate-2")), STEADY, STEADY).verdict == "pass"


def test_drops_that_a_fault_began_are_excused_but_later_ones_are_not(film):
    film.fault(10, 20, Isolate("gate-2"))
    assert judged(film, STEADY, [(0, "sent"), (12, "dropped"), (28, "sent")]).verdict == "pass"
    assert film.turns("gate-2", *SLOW[1:]).judged_by(Delivered()).verdict == "fail"


def test_a_connection_left_behind_in_a_fault_is_no_slow_client(film):
    film.fault(10, 20, Isolate("gate-2")).turns("gate-2", (22, "sent"), viewer=2)
    assert judged(film, STEADY, [(0, "sent"), (12, "dropped")]).verdict == "pass"


def test_drops_while_the_emulator_lagged_are_inconclusive(film):
    assert judged(film.lag(0, 60), STEADY, SLOW).verdict == "inconclusive"


def test_a_ramp_taken_to_its_top(ramp):
    result = judged(ramp, STEADY, [(34, "sent")])
    assert (result.verdict, result.detail[:28]) == ("pass", "2 of 2 cameras taken cleanly")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SLOW, [(31, "sent")]),
        (STEADY, None),
        (STEADY, [(31, "sent"), (50, "ended")]),
        ([(0, "sent"), (31, "ended")], [(31, "sent")]),
    ],
)
def test_a_ramp_reports_the_last_clean_step(ramp, first, second):
    result = judged(ramp, first, second)
    assert result.verdict == "fail"
    assert result.detail.startswith("took 1 camera cleanly")
    assert ramp.judged_by(Delivered(at_least=1)).verdict == "pass"
    assert ramp.judged_by(Delivered(at_least=2)).verdict == "fail"
