"""`incidents-handled`, on made-up records. An intruder is on gate-1 from 10 s to 30 s."""

import threading

import msgspec
import pytest

from camrig.bench import scenario_file
from camrig.bench.audit.summary import Stretch, Summary
from camrig.bench.suites.swank.reports import Alerted
from camrig.bench.suites.world import exhibits
from camrig.bench.suites.world.checks import IncidentsHandled, VideoBounded
from camrig.bench.suites.world.guards import beyond
from camrig.bench.suites.world.reports import Told
from camrig.emulator import events as e
from camrig.emulator.effects import Drop, Isolate, ShowIntruder, Signal
from tests.bench.records import ZERO, ZONES, Story
from tests.rigs import scenario
from tests.support import wait_until

FPS = 10


class World(Story):
    def __init__(self, directory, visit=20):
        super().__init__(directory)
        cameras = {"gate": {"count": 2, "video": {"bitrate": "800kbit", "fps": FPS}}}
        scenario_file.save(scenario({"yard": ZONES["yard"] | {"cameras": cameras}}), directory)
        timelines = [e.Timeline(f"gate-{n + 1}", n, "main", ZERO, FPS, 20) for n in (0, 1)]
        self.add(-1, e.Filming(7, 0, timelines))
        self.add(0, e.Turns([e.Turn("gate-1", "main", "10.1.0.2", 1, 0, "sent")]))
        self.fault(10, 10 + visit, ShowIntruder("gate-1"))
        (directory / "audited").mkdir()

    def report(self, at, what):
        return self.add(at, e.Reported("desk/x", msgspec.to_builtins(what)))

    def alert(self, id="a", at=15, told=16, exported=29, frames=None, camera=0, beyond=0, taken=0):
        self.report(at, Alerted(id, 0))
        if told:
            self.report(told, Told(id, "gate-1", (taken or at) + 2, beyond))  # the rig began at -2
        if exported:
            spans = frames or [(at - 8, at + 3)]
            stretches = [Stretch(0, 7, camera, "main", a * FPS, b * FPS) for a, b in spans]
            exhibit = exhibits.Exhibit(id, ZERO + exported, Summary("clip.mp4", stretches))
            with open(self.directory / "audited/evidence.jsonl", "ab") as archive:
                archive.write(msgspec.json.encode(exhibit) + b"\n")
        return self

    def crash(self, at, process, until=None):
        self.fault(at, until or at, Signal(process))
        return self.add(at, e.FaultProved(self._faults, [0], "it died", networked=True))

    def judged(self, keeps="100MB"):
        check = IncidentsHandled(by="nvr", recorder="nvr/rec", desks="desk", keeps=keeps)
        return self.finish(end=200).judged_by(check)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def test_an_incident_that_was_handled_passes(world):
    assert world.alert().judged().verdict == "pass"


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"camera": 1}, "holds footage of gate-2"),
        ({"frames": [(40, 50)]}, "lacks the frames from 17.0 s"),
        ({"frames": [(12, 14), (15, 23)]}, "lacks the frames from 14.0 s to 15.0 s"),
        ({"frames": [(12, 19)]}, "lacks the frames from 19.0 s to 21.0 s"),
        ({"exported": None}, "no clip was exported in time"),
        ({"exported": 51}, "no clip was exported in time"),
        ({"told": None}, "no guard was told in time"),
        ({"told": 51}, "no guard was told in time"),
        ({"beyond": 12}, "with another 12 m nearer"),
        ({"at": 15}, "repeats alert a under another id"),
    ],
)
def test_one_good_alert_does_not_cover_for_another(world, second, said):
    result = world.alert().alert(**{"id": "b", "at": 20, "told": 21} | second).judged()
    assert result.verdict == "fail"
    assert said in result.evidence[0]


def test_an_intruder_needs_an_alert_unless_too_brief_to_be_seen(tmp_path_factory):
    assert World(tmp_path_factory.mktemp("long")).judged().verdict == "fail"
    assert World(tmp_path_factory.mktemp("brief"), visit=3).judged().verdict == "inconclusive"


def test_an_intruder_needs_a_clip_that_shows_them(world):
    assert "no clip has a frame" in world.alert(at=39, told=39).judged().evidence[0]


@pytest.mark.parametrize(("told", "verdict"), [(129, "pass"), (131, "fail")])
def test_what_a_cut_delayed_is_due_after_it_heals(world, told, verdict):
    world.fault(12, 100, Isolate("desk")).alert(told=told, exported=told)
    assert world.judged().verdict == verdict


def test_the_bench_waits_for_what_is_not_yet_due(world):
    check = IncidentsHandled(by="nvr", recorder="nvr/rec", desks="desk", keeps="100MB")
    world.alert(exported=None).add(0, e.Phase("zero"))
    assert check.recovering(world.record())
    assert world.judged_by(check).verdict == "inconclusive"
    world.watch(45, 46)
    assert not check.recovering(world.record())
    assert world.judged_by(check).verdict == "fail"


@pytest.mark.parametrize(("process", "verdict"), [("nvr/rec", "pass"), ("nvr/db", "fail")])
def test_only_the_recorders_own_death_excuses_a_gap(world, process, verdict):
    world.crash(14, process).alert(frames=[(7, 13), (15, 18)])
    assert world.judged().verdict == verdict


def test_a_recorders_death_does_not_excuse_its_backlog(world):
    world.crash(12, "nvr/db", until=30).crash(25, "nvr/rec").alert(frames=[(7, 13)], exported=35)
    assert "lacks the frames from 13.0 s" in world.judged().evidence[0]


@pytest.mark.parametrize("clip", [{"exported": None}, {"exported": 75, "frames": [(15, 18)]}])
@pytest.mark.parametrize(("keeps", "verdict"), [("5MB", "pass"), ("50MB", "fail")])
def test_footage_that_expired_during_a_fault_is_reported_apart(world, clip, keeps, verdict):
    """5 MB last this camera for 40 s."""
    world.crash(20, "nvr/db", until=70).alert(**clip).alert("b", at=11, told=12, exported=19)
    result = world.judged(keeps)
    assert result.verdict == verdict
    assert ("the footage of 1 expired during a fault" in result.detail) == (verdict == "pass")


@pytest.mark.parametrize(
    ("effect", "lost"),
    [
        (ShowIntruder("gate-2"), True),
        (Signal("nvr/rec", title="detector*"), True),
        (Drop(("nvr", "desk"), ("gate-2",)), True),
        (Drop(("nvr",), ("desk",)), True),
        (Isolate("desk"), True),
        (Isolate("nvr"), False),
    ],
)
def test_footage_that_expired_with_no_fault_in_the_way_is_lost(world, effect, lost):
    result = world.fault(20, 70, effect).alert(exported=None).judged("5MB")
    assert (result.verdict == "fail") == lost


def test_a_cut_desk_excuses_footage_that_expired_before_the_votes_were_in(world):
    world.fault(16, 70, Isolate("desk")).alert(at=71, taken=15, told=72, exported=None)
    result = world.alert("b", at=11, told=12, exported=19).judged("5MB")
    assert result.verdict == "pass"
    assert "the footage of 1 expired during a fault" in result.detail


def test_a_soak_reads_a_clip_before_it_is_deleted(world):
    (folder := world.directory / "hosts/nvr/evidence/a").mkdir(parents=True)
    (folder / "clip.mp4").write_text("no video")
    (folder / "index.html").touch()
    run, stop = world.alert(exported=None).record(), threading.Event()
    (keeper := threading.Thread(target=exhibits.keep, args=[run, stop])).start()
    archive = world.directory / "audited/evidence.jsonl"
    wait_until(lambda: archive.exists() and archive.stat().st_size)
    stop.set()
    keeper.join()
    (folder / "index.html").unlink()
    assert exhibits.exhibits(run)["a"].clip.problem


def test_each_guard_is_the_nearest_in_turn():
    nearest = [[not beyond((60, 10), n, at, at) for n in range(3)] for at in (0, 30, 60)]
    assert sorted(nearest) == [[False, False, True], [False, True, False], [True, False, False]]


def test_video_is_bounded_over_all_hosts(world):
    check = VideoBounded(under="video", at_most="1kB")
    verdicts = [world.judged_by(check).verdict]
    for host in ("nvr", "desk"):
        (folder := world.directory / "hosts" / host / "video/gate-1").mkdir(parents=True)
        (folder / "1.log").write_bytes(bytes(600))
        verdicts.append(world.judged_by(check).verdict)
    assert verdicts == ["inconclusive", "pass", "fail"]
