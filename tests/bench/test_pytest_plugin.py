import pytest

from tests.rigs import IDLE, site, write

HEAD = "import pytest\nfrom camrig import Kill, Unplug\n"


@pytest.fixture
def run(pytester):
    def run(source, *options, checked="true"):
        checks = [{"check": "command", "host": "box", "run": checked}]
        write(pytester.path, site({"job": IDLE}), duration="100ms", seed="7", checks=checks)
        pytester.makepyfile(source)
        return pytester.runpytest_subprocess(*options)

    return run


def test_the_plugin_is_inert_until_a_test_asks_for_a_rig(run):
    source = """
import sys
def test_plain(request):
    assert request.config.pluginmanager.has_plugin("camrig")
    assert "camrig.emulator" not in sys.modules
"""
    run(source).assert_outcomes(passed=1)


def test_a_rig_that_cannot_start_is_an_error_and_a_failure_names_the_run(run, pytester):
    source = """
def test_unmarked(rig): pass
@pytest.mark.camrig("absent.yaml")
def test_absent(rig): pass
@pytest.mark.camrig("scenario.yaml", scope="modul")
def test_scope(rig): pass
@pytest.mark.camrig("scenario.yaml")
def test_play(rig): rig.play()
"""
    result = run(HEAD + source, "--camrig-runs", "kept", checked="false")
    result.assert_outcomes(errors=3, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*needs a marker*",
            "*did not start*absent.yaml*",
            '*no scope "modul"*',
            "*verdict: fail*",
            f"run: {(pytester.path / 'kept/latest').resolve()}",
            "seed: 7",
        ]
    )


def test_a_shared_rig_is_healed_between_tests_and_replaced_when_spent(run):
    source = """
pytestmark = pytest.mark.camrig("scenario.yaml", scope="module")
seen = []
def test_breaks(rig):
    seen.extend([rig, rig.host("box").start("sleep 1000")])
    rig.inject(Unplug("box"))
def test_healed(rig):
    assert rig is seen[0] and not rig.status().faults and seen[1].returncode
    rig.inject(Kill("box/job"))
def test_plays(rig):
    assert rig.status().processes[0].state == "running"
    for wrong in ([], ["misspelt"], "command"):
        with pytest.raises(Exception, match="`only` takes"):
            rig.play(only=wrong)
    assert rig.play().verdict == "pass"
def test_after_play(rig):
    assert rig.status().processes[0].state == "running"
    seen.append(rig)
@pytest.mark.camrig("scenario.yaml")
def test_own(rig):
    assert rig is not seen[-1]
    seen.append(rig)
def test_own_has_gone():
    assert [rig.client.alive() for rig in seen[-2:]] == [True, False]
"""
    run(HEAD + source).assert_outcomes(passed=6)


def test_rigs_work_under_xdist(run):
    source = """
@pytest.mark.camrig("scenario.yaml", scope="session")
@pytest.mark.parametrize("n", range(4))
def test_it(rig, n):
    assert not rig.status().faults
    rig.inject(Unplug("box"))
"""
    run(HEAD + source, "-n", "2").assert_outcomes(passed=4)
