from camrig.bench.report import timeline
from camrig.emulator import events as e
from camrig.emulator.effects import Isolate
from tests.bench.records import ZERO, Story


def test_a_wide_column_shows_its_gravest_state(tmp_path):
    """A column is 30 s. Both cameras go unwatched for a part of one, but only gate-2 is cut off."""
    story = Story(tmp_path).fault(3010, 3020, Isolate("gate-2"))
    for start, end in (0, 3010), (3020, 30_000):
        story.add(end, e.Taking(ZERO + start, "10.1.0.2", "3"))
    drawn = timeline.build(story.finish(end=30_000).record())
    assert drawn.watched == ["3"] * 100 + ["0"] + ["3"] * 899
    assert drawn.cut[100] == "2"
