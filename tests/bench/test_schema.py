"""An editor with the schema accepts what camrig does, and catches common slips."""

import json
import subprocess

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from camrig.bench.scenario_file import bundled
from camrig.bench.schema import schema
from tests.manual import PAGES, ROOT, blocks
from tests.support import CAMRIG

FILES = [*bundled().values(), *ROOT.glob("examples/*.yaml"), *ROOT.glob("camrig/*/starter/*.yaml")]
SHORT_FORMS = """
x-video: &video {size: 320x180}
zones:
  yard:
    cameras: {gate: {password: 1234, quirks: long-gop, video: *video}, door: }
    hosts: {nvr: {run: {web: sleep 9, db: {command: db, env: {PORT: 5432}, after: web}}}, spare: }
faults:
  - {at: 0, fault: partition, target: [nvr, [gate-1, door-1]]}
  - {fault: kill, target: nvr/web, signal: 9}
checks:
chaos: {faults: [{fault: stall, target: gate-1, weight: 2, for: [1s, 3s], pick: 1, bye: true}]}
"""


@pytest.fixture(scope="module")
def complaints():
    Draft202012Validator.check_schema(made := schema())
    validator = Draft202012Validator(made)
    return lambda data: [error.message for error in validator.iter_errors(data)]


def read(text):
    """An example may show only a part of a scenario."""
    data = YAML(typ="safe", pure=True).load(text)
    return {"zones": {"yard": data}} if "devices" in data else {"zones": {"yard": {}}} | data


def test_it_accepts_every_file_and_example_that_we_ship(complaints):
    examples = [block for page in PAGES for block in blocks(page, "yaml")]
    for text in [SHORT_FORMS, *examples, *(path.read_text() for path in FILES)]:
        assert complaints(read(text)) == [], text


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("zones: {yard: {cameras: {gate: {cuont: 3}}}}", "cuont"),
        ("duration: 30", "30"),
        ("faults: [{fault: stall}]", "target"),
        ("faults: [{fault: stall, target: a, signal: KILL}]", "signal"),
        ("checks: [{check: command, host: nvr}]", "run"),
        ("chaos: {faults: [{fault: kill, target: a, at: 3s}]}", "at"),
    ],
)
def test_it_catches_slips(complaints, text, culprit):
    assert culprit in " ".join(complaints(read(text)))


def test_a_scenario_adds_its_plugins(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from camrig import Check\n"
        "class Mine(Check):\n"
        "    check: str = 'mine'\n"
        "    level: int = 3\n"
        "    'How strict.'\n"
        "class Process(Check):\n"  # as one of camrig's own models is named
        "    check: str = 'process'\n"
    )
    (tmp_path / "site.yaml").write_text("{plugins: mine.py, zones: {yard: }}")
    made = json.loads(subprocess.check_output([CAMRIG, "schema", tmp_path / "site.yaml"]))
    level = made["$defs"]["Mine"]["properties"]["level"]
    assert level == {"type": "integer", "default": 3, "description": "How strict."}
