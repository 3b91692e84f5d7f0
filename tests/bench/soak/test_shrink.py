from hypothesis import given, settings
from hypothesis import strategies as st

from camrig import Kill, Stall
from camrig.bench.soak.shrink import Shrinker, compact
from camrig.emulator.layout import lay_out
from camrig.emulator.targets import Targets
from tests.rigs import scenario, site

TARGETS = Targets.of(lay_out(scenario(site({"rec": "x"}, count=40))))


def shrunk(schedule, fails):
    shrinker = Shrinker(schedule, TARGETS, lambda all_: next(filter(fails, all_), None))
    shrinker.shrink()
    return shrinker.best


@settings(max_examples=25)
@given(st.sets(st.integers(1, 40), max_size=3))
def test_exactly_the_causes_remain(causes):
    schedule = [Stall(f"cam-{n}", at=n, for_=0.5) for n in range(1, 41)]
    best = shrunk(schedule, lambda faults: causes <= {fault.at for fault in faults})
    assert [fault.at for fault in best] == sorted(causes)


def test_targets_are_narrowed_and_faults_shortened():
    def fails(faults):
        return any("cam-17" in TARGETS.cameras(f.target) and f.for_ >= 3 for f in faults)

    (best,) = shrunk([Stall("cam-*", at=1, for_=32)], fails)
    assert (best.target, best.for_) == (["cam-17"], 4)


def test_compacting_keeps_overlaps_and_cuts_idle_time():
    faults = [Stall("cam-1", at=50, for_=10), Kill("box/rec", at=58), Kill("box/rec", at=200)]
    assert [fault.at for fault in compact(faults, 2)] == [2, 10, 14]
