"""The `rig` fixture. Nothing of camrig is imported until a test asks for it."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from camrig.bench.rig import Rig

_SCOPES = {
    "function": pytest.Item,
    "class": pytest.Class,
    "module": pytest.Module,
    "package": pytest.Package,
    "session": pytest.Session,
}
_RIGS = pytest.StashKey["list[tuple[object, Rig]]"]()
_NOTE = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("camrig").addoption(
        "--camrig-runs", metavar="DIR", help="keep rigs' run directories here, not in pytest's own"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "camrig(scenario, scope='function'): the file, bundled name or Topology behind `rig`",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if report.failed and _NOTE in item.stash:
        report.sections.append(("camrig", item.stash[_NOTE]))
    return report


def _marked(scenario: Any, scope: str = "function") -> tuple[Any, str]:
    if scope not in _SCOPES:
        pytest.fail(f'no scope "{scope}"; choose from {", ".join(_SCOPES)}', pytrace=False)
    return scenario, scope


def _start(request: pytest.FixtureRequest, scenario: Any, parent: Path) -> Rig:
    from camrig.bench import runs, scenario_file
    from camrig.bench.rig import Rig
    from camrig.errors import CamrigError

    try:
        if isinstance(scenario, str | Path):
            places = (request.path.parent, request.config.rootpath, Path())
            beside = next((p for p in places if (p / scenario).is_file()), places[0])
            scenario = scenario_file.load(scenario_file.find(scenario, beside))
        out = runs.create(re.sub(r"\W+", "-", request.node.name)[:60].strip("-"), parent=parent)
        request.node.stash[_NOTE] = f"run: {out}"
        return Rig(scenario, out=out).__enter__()
    except CamrigError as error:
        problem = str(error)
    pytest.fail(f"the rig did not start: {problem}", pytrace=False)


@pytest.fixture
def rig(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Rig]:
    """The rig of the test's `camrig` marker, at time zero. A shared one is healed between tests."""
    marker = request.node.get_closest_marker("camrig")
    if marker is None:
        pytest.fail('`rig` needs a marker: @pytest.mark.camrig("scenario.yaml")', pytrace=False)
    scenario, scope = _marked(*marker.args, **marker.kwargs)
    owner = request.node.getparent(_SCOPES[scope]) or request.node.getparent(pytest.Module)
    rigs = owner.stash.setdefault(_RIGS, [])
    key = (scenario, request.path.parent if isinstance(scenario, str | Path) else None)
    live = next((each for its, each in rigs if its == key), None)
    if live is None:
        runs = request.config.getoption("camrig_runs")
        live = _start(
            request, scenario, Path(runs) if runs else tmp_path_factory.getbasetemp() / "runs"
        )
        rigs.append((key, live))
        owner.addfinalizer(live.down)
        owner.addfinalizer(rigs.clear)
    request.node.stash[_NOTE] = f"run: {live.directory}\nseed: {live.scenario.seed}"
    yield live
    live.cleanup.close()
    if live.spent():  # the next test needs a new one
        rigs.remove((key, live))
        live.down()
    else:
        live.heal()
