"""A feed on a clock that the test moves."""

import heapq
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest

from camrig.emulator.farm import feed
from camrig.firmware_stubs.video import Video

CLIP = SimpleNamespace(video=Video("h264", 64, 64, 10, 8000, 5), gop=5, length=20)
CLIP.loops = {"quiet": range(20), "intruder": range(20, 40)}


class World:
    """Stands in for the loop and the reporter."""

    def __init__(self):
        self.now, self.timers, self._order = 1000.05, [], count()
        self.late, self.dropped, self.skipped, self.shown = Counter(), Counter(), 0, []
        self.turns, self.run, self.wall = [], 0, 0

    def exercised(self, camera, name):
        pass

    def at(self, when, callback):
        heapq.heappush(self.timers, (when, next(self._order), callback))

    def intruder_shown(self, camera):
        self.shown.append(self.now)

    def go(self, seconds):
        end = self.now + seconds
        while self.timers and self.timers[0][0] <= end:
            when, _, callback = heapq.heappop(self.timers)
            self.now = max(self.now, when)
            callback()
        self.now = end

    def feed(self, number=0):
        camera = SimpleNamespace(name="cam", number=number)
        return feed.Feed(camera, "main", CLIP, self, self)

    def watch(self, camera):
        outlet = SimpleNamespace(congested=False, indexes=[], times=[])

        def deliver(index, serial, stamp):
            outlet.indexes.append(index)
            outlet.times.append(self.now)

        camera.add(feed.Viewer("client", outlet, deliver, "fresh-key"))
        return outlet


@pytest.fixture
def world(monkeypatch):
    world = World()
    monkeypatch.setattr(feed, "monotonic", lambda: world.now)
    return world


def test_a_new_viewer_gets_a_key_frame_at_once_and_joins_the_others_at_the_next(world):
    camera = world.feed()
    world.go(0.2)
    outlet = world.watch(camera)
    world.go(0.5)
    assert outlet.indexes == [0, 1, 5, 6, 7]
    assert outlet.times == pytest.approx([1000.3, 1000.4, 1000.5, 1000.6, 1000.7])


def test_key_frames_and_frame_phases_are_spread_over_cameras(world):
    outlets = [world.watch(world.feed(number)) for number in range(100)]
    world.go(2)
    keys = [max(t for t, n in zip(o.times, o.indexes, strict=True) if n % 5 == 0) for o in outlets]
    for period in (0.5, 0.1):
        assert max(Counter(int(time % period / period * 10) for time in keys).values()) <= 15


def test_a_congested_viewer_alone_loses_frames_up_to_a_key_frame(world):
    camera = world.feed()
    world.go(0.4)
    slow, quick = world.watch(camera), world.watch(camera)
    world.go(0.2)
    slow.congested = True
    world.go(0.1)
    slow.congested = False
    world.go(0.4)
    assert slow.indexes == [5, 6, 10, 11]
    assert quick.indexes == [5, 6, 7, 8, 9, 10, 11]
    assert world.dropped == {"cam": 3}
    fates = [(turn.serial, turn.fate) for turn in world.turns]
    assert fates == [(5, "sent"), (5, "sent"), (7, "dropped"), (10, "sent")]


def test_held_frames_resume_at_a_key_frame_and_do_not_count_as_dropped(world):
    camera = world.feed()
    outlet = world.watch(camera)
    world.go(0.2)
    camera.hold(True)
    world.go(0.5)
    camera.hold(False)
    world.go(0.4)
    assert outlet.indexes == [0, 1, 10, 11]
    assert not world.dropped
    fates = [(turn.serial, turn.fate) for turn in world.turns]
    assert fates == [(1, "sent"), (3, "withheld"), (10, "sent")]


def test_an_intruder_comes_and_goes_at_key_frames(world):
    camera = world.feed()
    outlet = world.watch(camera)
    camera.show(["intruder"])
    world.go(0.6)
    camera.show([])
    world.go(0.4)
    assert outlet.indexes == [0, 1, 2, 3, 25, 26, 27, 28, 29, 10]
    assert world.shown == pytest.approx([1000.5])


def test_each_intruder_is_announced_with_nobody_watching_and_then_the_feed_sleeps(world):
    camera = world.feed()
    for intruders in (1, 1, 2, 1):
        camera.show(["intruder"] * intruders)
        world.go(1)
        assert not world.timers
    assert world.shown == pytest.approx([1000.5, 1002.5])


@pytest.mark.parametrize(
    ("pause", "indexes", "skipped"), [(0.3, list(range(5, 14)), 0), (1.3, [5, 0, 1, 2, 3], 13)]
)
def test_a_short_pause_is_made_up_and_a_long_one_is_skipped(world, pause, indexes, skipped):
    camera = world.feed()
    world.go(0.4)
    outlet = world.watch(camera)
    world.go(0.1)
    world.now += pause
    world.go(0.5)
    assert (outlet.indexes, world.skipped) == (indexes, skipped)
    assert max(world.late) == pytest.approx(pause * 1000 - 50, abs=1)
