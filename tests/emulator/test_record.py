import tracemalloc

from camrig.emulator import events as e
from camrig.emulator.effects import Drop
from tests.bench.records import ZERO, Story


def samples(story, seconds):
    for second in seconds:
        story.add(second, e.Usage("nvr/rec", second, 1, 2, 3, 0))
        # What a workload says is not taken for the record's own.
        story.add(second, e.Reported("nvr/db", {"event": "Usage", "x": '\n{"event":"Usage"}'}))
    return story


def test_samples_come_back_in_order_up_to_the_last_refresh(tmp_path):
    story = samples(Story(tmp_path), range(5000))
    run = story.record()
    samples(story, range(5000, 5010))
    with open(tmp_path / "events.jsonl", "ab") as file:
        file.write(b'{"event":"Usage","at":9')
    assert [each.cpu for each in run.events(e.Usage)] == list(range(5000))
    run.refresh()
    assert [each.cpu for each in run.events(e.Usage)] == list(range(5010))
    assert (len(run.events(e.Reported)), run.events(e.Usage)[-1].cpu) == (5010, 5009)
    assert not run.events(e.Taking)
    assert list(run.events(e.Taking)) == []


def test_samples_are_not_held_in_memory(tmp_path):
    story = samples(Story(tmp_path), range(30_000))
    tracemalloc.start()
    try:
        run = story.record()
        assert sum(1 for _ in run.events(e.Usage)) == 30_000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "events.jsonl").stat().st_size / 3


def test_a_fault_that_recurs_is_held_once(tmp_path):
    story, cut = Story(tmp_path), Drop(("nvr",), ("gate-1", "gate-2"))
    first, second = story.fault(1, 2, cut).fault(3, 4, cut).record().events(e.FaultBegan)
    assert first.effects == [cut]
    assert first.effects[0] is second.effects[0]


def test_lags_are_found_by_time_wherever_they_lie(tmp_path):
    story = Story(tmp_path).lag(0, 6000).add(6000, e.Lag(ZERO + 9, "wire", 0, 5991))
    found = story.record().lags(ZERO + 10, ZERO + 12)
    assert [lag.at - ZERO for lag in found] == [11, 12, 6000]
    assert len(story.record().lags(0, ZERO + 6000)) == 6001
