import pytest

from camrig.bench import lag
from camrig.bench.outages import outages
from camrig.emulator.effects import AbortConnections, Degrade, Drop, FillDisk, PowerOff
from camrig.netns.shape import Shape
from tests.bench.records import ZERO, Story

BOTH = {"gate-1", "gate-2"}


@pytest.mark.parametrize(
    ("effect", "cut"),
    [
        (PowerOff("nvr"), BOTH),
        (PowerOff("desk"), set()),
        (FillDisk("nvr"), BOTH),
        (AbortConnections("gate-2"), {"gate-2"}),
        (Drop(("nvr",), ("gate-1",), reject=True), {"gate-1"}),
        (Degrade("gate-1", "yard", Shape(loss=0.3)), {"gate-1"}),
        (Degrade("yard", "nvr", Shape(rate=10**6)), BOTH),
        (Degrade("yard", "nvr", Shape(rate=10**8, delay=0.05, loss=0.001)), set()),
        (Degrade("yard", "elsewhere", Shape(loss=1)), set()),
    ],
)
def test_which_cameras_an_effect_cuts_off(tmp_path, effect, cut):
    run = Story(tmp_path).fault(1, 2, effect).finish().record()
    assert set(outages(run, lambda _: ["nvr"])) == cut


@pytest.mark.parametrize(
    ("story", "excused"),
    [
        ({"end": 8, "source": "machine"}, True),
        ({"end": 3, "source": "machine"}, False),
        ({"end": 3, "source": "kernel", "worst": 0, "dropped": 50}, True),
    ],
)
def test_what_excuses_a_period(tmp_path, story, excused):
    run = Story(tmp_path).lag(0, **story).finish().record()
    assert bool(lag.excuse(run, ZERO, ZERO + 10)) == excused
