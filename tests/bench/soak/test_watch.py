import pytest

from camrig import Running, load
from camrig.bench import scenario_file
from camrig.bench.soak.watch import Watch
from camrig.errors import RigError
from tests.bench.records import ZONES, Story
from tests.rigs import scenario
from tests.support import wait_until


def test_a_check_that_can_keep_no_evidence_ends_the_soak_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(Running, "follow", lambda *_: 1 / 0)
    soak = scenario(ZONES, checks=[{"check": "running"}], chaos={"min-free": "1B"}).soaked(60)
    watch = Watch(soak, Story(tmp_path).record())
    with pytest.raises(RigError, match="running could not keep its evidence: ZeroDivisionError"):
        wait_until(lambda: watch.reason_to_stop(0))


def test_what_is_shrunk_from_a_soak_keeps_its_evidence_as_the_soak_did(tmp_path, monkeypatch):
    followed = []
    monkeypatch.setattr(Running, "follow", lambda *_: followed.append(True))
    soak = scenario(ZONES, checks=[{"check": "running"}]).soaked(60)
    scenario_file.write(scenario_file.terse(soak.playing([], 5)), tmp_path / "shrunk.yaml")
    Watch(load(tmp_path / "shrunk.yaml"), Story(tmp_path).record()).close()
    assert followed
