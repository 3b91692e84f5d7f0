"""The reference pages' examples work, and the pages name everything that there is."""

import re
from pathlib import Path

import pytest

from camrig import Check, Fault, load
from camrig.emulator.model import key_of

ROOT = Path(__file__).parents[2]


def example(page, language, place=0):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[place]


@pytest.mark.parametrize("family", [Fault, Check])
def test_every_kind_and_option_is_documented(family):
    page = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    for name, kind in family.family.items():
        if kind.__module__.startswith(f"camrig.bench.{family.key}s."):
            for word in {name, *map(key_of, kind.model_fields)} - {family.key}:
                assert f"`{word}" in page


def test_the_examples_load(tmp_path, monkeypatch):
    for family in (Fault, Check):
        monkeypatch.setattr(family, "family", dict(family.family))
        (tmp_path / f"{family.key}.py").write_text(example(f"{family.key}s.md", "python", -1))
    network = example("scenarios.md", "yaml").split("checks:")[0]
    (tmp_path / "depot.yaml").write_text(
        f"{network}  - {{fault: firmware-crash, target: gate-1}}\n"
        f"{example('checks.md', 'yaml')}  - {{check: wrote-files, host: nvr}}\n"
        "plugins: [fault.py, check.py]\n"
    )
    scenario = load(tmp_path / "depot.yaml")
    assert (len(scenario.faults), len(scenario.checks)) == (2, 5)
