import subprocess
import sys

import pytest

from camrig import Rig, RigError, Unplug, UsageError
from tests.rigs import reaches, scenario, site

TWO_HOSTS = scenario({"site": {"hosts": {"a": {}, "b": {}}}}, name="twins")
SHARED = pytest.mark.camrig(scenario(site(count=1)), scope="module")


def test_two_rigs_of_one_scenario_run_side_by_side(tmp_path):
    with Rig(TWO_HOSTS, out=tmp_path / "1") as one, Rig(TWO_HOSTS, out=tmp_path / "2") as two:
        assert (one.name, two.name) == ("twins", "twins-2")
        one.inject(Unplug("a"))
        assert not one.reachable("a", "b")
        assert reaches(two, "a", "b")


def test_the_longest_name_works_in_any_script(tmp_path):
    with Rig(TWO_HOSTS, out=tmp_path / "run", name="倉" * 50) as rig:
        assert rig.status().name == "倉" * 50


def test_a_rig_that_has_gone_cannot_touch_the_heir_to_its_name(tmp_path):
    with Rig(TWO_HOSTS, out=tmp_path / "1") as old:
        pass
    with Rig(TWO_HOSTS, out=tmp_path / "2") as new:
        assert new.name == old.name
        with pytest.raises(RigError):
            old.inject(Unplug("a"))
        old.down()
        assert reaches(new, "a", "b")


@SHARED
def test_run_is_like_subprocess_run(rig):
    box = rig.host("box")
    done = box.run("pwd; cat; echo oops >&2; exit 3", input="in")
    assert (done.returncode, done.stdout, done.stderr) == (3, f"{box.directory}\nin", "oops\n")
    assert box.run(["echo", "$HOME; x"]).stdout == "$HOME; x\n"
    with pytest.raises(subprocess.TimeoutExpired):
        box.run("sleep 1000", timeout=0.5)


@SHARED
def test_what_a_host_starts_can_be_connected_to_and_ends_with_the_cleanup(rig):
    box = rig.host("box")
    server = box.start("python3 -u -m http.server 8000", stdout=subprocess.PIPE)
    with server.stdout:
        assert b"Serving" in server.stdout.readline()
        with rig.camera("cam-1").connect("box", 8000) as sock:
            assert sock.getsockname()[0] == rig.camera("cam-1").address
        rig.cleanup.close()
        assert server.stdout.read() == b""


@SHARED
def test_wrong_names_are_refused(rig):
    with pytest.raises(UsageError, match='"cam-1"'):
        rig.node("cam1")
    with pytest.raises(UsageError, match="not a camera"):
        rig.camera("box")


@pytest.mark.parametrize(
    "code",
    [
        "import camrig",
        "from camrig.cli import main; main(['--help'], standalone_mode=False)",
        "import camrig.emulator.client, camrig.emulator.enter",
        "import camrig.bench.pytest_plugin",
    ],
)
def test_starting_up_loads_nothing_heavy(code):
    show = f"{code}\nimport sys; print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", show], capture_output=True, text=True).stderr
    assert "camrig" in loaded.split()
    assert not {"pydantic", "rich", "pyroute2", "scapy", "av"} & set(loaded.split())
