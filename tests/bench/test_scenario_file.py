import copy
import json
import os
import re
from random import Random

import pytest
from click.testing import CliRunner

from camrig import Fault, UsageError, load
from camrig.bench import scenario_file
from camrig.bench.document import Document
from camrig.cli import main
from camrig.emulator.layout import lay_out
from camrig.emulator.targets import Targets
from tests.support import CAMRIG, capped

GOOD = """\
name: dépôt
duration: 1m30s
zones:
  no:
    at: [63.4, 10.4]
    subnet: 10.9.0.0/24
    cameras:
      gate:
        count: 20
        video: {codec: h264, size: 640x360, fps: 15, bitrate: 900kbit}
  office:
    hosts:
      nvr:
        nic: {rate: 1 Gbit/s, buffer: 8MB}
        mounts: {/var/lib/nvr: data}
        run:
          db: {command: ./db, env: {PIN: 0123, V: 1.10, N: "null", T: "! x"}, ready: {port: 5432}}
          rec: {each: gate-*, command: echo café, after: [db], restart: always}
links:
  - {between: [no, office], delay: 45ms, loss: 0.1%}
faults:
  - {at: 10s, for: 5s, fault: partition, target: [no, [nvr]]}
  - {at: 20s, fault: kill, target: nvr/rec-gate-3, signal: SEGV}
  - {at: 5s, for: 8s, fault: stall, target: gate-*, share: 25%}
checks:
  - {check: cameras-watched, target: gate-*, within: 15s}
  - {check: log, target: nvr/db, has: ready}
  - {check: command, host: nvr, run: ./verify}
"""


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "my site" / "depot.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    ("old", "new", "line", "way_out"),
    [
        ("count:", "cuont:", 9, 'did you mean "count"'),
        ("count: 20", "count: [20]", 9, "integer"),
        ("45ms", "45 parsecs", 20, "like 45ms"),
        ("45ms", "45", 20, "45s or 45ms"),
        ("1 Gbit/s", "100mbps", 14, "100mbit for bits or 800mbit"),
        ("900kbit", "2kbit", 10, "at least .* or 1 fps"),
        ("fps: 15", "fps: 1e308", 10, "120"),
        ("1m30s", "0s", 2, "greater than 0"),
        ("1m30s", "99999999999999d", 2, "365d"),
        ("      nvr:", "      GATE-2:", 13, 'try "office-GATE-2"'),
        ("          rec:", "          db:", 18, "already on line 17"),
        ("stall, target: gate-*", "stall, target: gaet-*", 24, r'"gate-\*"'),
        ("stall, target: gate-*", "stall, target: *-1", 24, "quotes"),
        ("fault: stall", "fault: stal", 24, '"stall"'),
        ("target: nvr/db", "target: nvr/bd", 27, "nvr/db"),
        ("[no, office]", "[no, ofice]", 20, '"office"'),
        ("count: 20", "footage: depot.yml", 9, "no footage .* did you mean"),
        ("count: 20", "footage: ~nobody-at-all/a.mp4", 9, "no footage"),
        ("count: 20", "footage: depot.yaml\n        count: 3", 9, "video"),
        ("at: 20s", "at: 2m", 23, "raise `duration`"),
        ("./db,", "./db, after: rec,", 17, "wait for each other"),
        ("has: ready", "has: '('", 27, "for plain text"),
        ("has: ready", "has: 'a{99999999999}'", 27, "for plain text"),
        ("has: ready", "has: ready, lacks: ''", 27, "empty pattern"),
        ("has: ready", r'has: "\Uffffffff"', 27, "single quotes"),
        ("has: ready", r'has: "\ud800"', 27, "half a character"),
        ("./verify", "' '", 28, "empty"),
        ("./verify", "! grep ERROR log", 28, "quotes around a value that starts with !"),
        ("count: 20", "password: !secret gate", 9, '"!secret" for a tag'),
        ("delay: 45ms", "reorder: 5%", 20, "give a `delay`"),
        ("    at:", "\tat:", 5, "spaces"),
        ("name: ", "name:\xa0", 1, "no-break space"),
        ("      nvr:", "      nvre\u0301:", 13, "unaccented"),
        ("name: dépôt", "format: 2", 1, "upgrade"),
        ("name: dépôt", "directory: gone", 1, "no directory"),
        ("name: dépôt", "plugins: gone.py", 1, "no plugin file"),
    ],
)
def test_a_mistake_is_placed_and_nothing_is_made(write, monkeypatch, old, new, line, way_out):
    text = GOOD.replace(old, new)
    path = write(text.replace("gate-3", "gate-1") if "footage" in new else text)
    monkeypatch.chdir(path.parent)
    result = CliRunner().invoke(main, ["run", path.name])
    assert result.exit_code == 2
    assert re.match(rf"depot.yaml:{line}: .*{way_out}", result.stderr), result.stderr
    assert os.listdir() == [path.name]


@pytest.mark.parametrize(
    "content",
    [
        GOOD.replace("\n", "\r\n"),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        "---\n" + GOOD + "...\n",
        GOOD.replace("0123", "!!str 0123"),
        "x-many: &many {count: 20}\n" + GOOD.replace("count: 20", "<<: *many"),
        "x-gates: &g [gate-*]\n" + GOOD.replace("target: gate-*", "target: [*g]"),
    ],
    ids=["crlf", "bom", "utf-16", "markers", "core tag", "merge", "alias"],
)
def test_files_as_people_save_them(write, content):
    assert load(write(content)) == load(write(GOOD))


def test_values_mean_what_was_typed(write):
    scenario = load(write(GOOD))
    nvr = scenario.zones["office"].hosts["nvr"]
    assert (scenario.name, scenario.duration, nvr.nic.rate) == ("dépôt", 90, 10**9)
    assert nvr.run["db"].env == {"PIN": "0123", "V": "1.10", "N": "null", "T": "! x"}
    assert lay_out(scenario).cameras[0].zone == "no"


@pytest.mark.parametrize("name", ["de\u0301po\u0302t", "गोदाम"])
def test_a_name_may_have_combining_marks(write, name):
    assert load(write(GOOD.replace("dépôt", name))).name == name


CROWD = "zones:\n  yard: {cameras: {gate: {count: 10000}}, hosts: {nvr: {run: {%s}}}}\n"


def bomb(first, wrap):
    return f"x-0: &a0 {first}\n" + "".join(
        f"x-{n + 1}: &a{n + 1} {wrap % ', '.join([f'*a{n}'] * 9)}\n" for n in range(12)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#" * 1_000_001, "bytes"),
        ("a: " + "[" * 500, "levels"),
        (bomb("x", "[%s]"), "aliases"),
        (bomb("{}", "{<<: [%s]}"), "without end|aliases"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a,' * 1100}]", "aliases"),
        ("a: &a [*a]", "aliases"),
        (GOOD.encode("latin-1"), "save it as UTF-8"),
        ("%YAML 1.9\n---\na: b", "directive"),
        ("", "camrig init"),
        (CROWD % "" + "  more: {cameras: {door: {count: 20000}}}", "20000 cameras"),
        (CROWD % ", ".join(f"p{n}: {{each: yard, command: x}}" for n in range(900)), "processes"),
        (
            CROWD % "" + f"x-f: &f {{fault: stall, target: yard}}\nfaults: [{'*f,' * 9000}]",
            "faults",
        ),
        (CROWD % "" + f"faults: [{{fault: partition, target: [{'gate-1,' * 9000}]}}]", "100"),
    ],
    ids=lambda value: str(len(value)),
)
def test_past_a_limit_the_refusal_takes_little_time_and_memory(write, content, message):
    done = capped(CAMRIG, "validate", write(content))
    assert done.returncode == 2
    assert re.search(rf"depot.yaml:\d+: .*({message})", done.stderr), done.stderr[:500]


def test_copies_wait_for_a_whole_group_by_its_name(write):
    run = "a: {each: yard, command: x}, b: {each: yard, command: x, after: [a, nvr/c-gate-7]}"
    plan = lay_out(load(write(CROWD % f"{run}, c: {{each: gate-?, command: x}}")))
    assert {tuple(process.after) for process in plan.processes} == {(), ("nvr/a", "nvr/c-gate-7")}


def refused(path):
    try:
        load(path)
    except UsageError as error:
        message = str(error)
    else:
        return False
    assert re.match(rf"{re.escape(str(path))}:\d+: ", message)
    assert " broke at " not in message
    return True


def places(data, above=()):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield (*above, key)
        if isinstance(data[key], dict | list):
            yield from places(data[key], (*above, key))


def test_wrong_types_in_every_position(write):
    good, random = Document(write(GOOD)).data, Random(1)
    odd = [None, "", "-1", "1e999", "9" * 400, "\0", "[", [], [[]], [None], {}, {"a": ["b"]}]
    refusals = 0
    for *above, last in places(good):
        for value in random.sample(odd, 3):
            parent = data = copy.deepcopy(good)
            for key in above:
                parent = parent[key]
            parent[last] = value
            refusals += refused(write(json.dumps(data)))
    assert refusals > 150


def test_mutated_text(write):
    random, refusals = Random(2), 0
    for _ in range(200):
        at = random.randrange(len(GOOD))
        junk = random.choice([*"\n\t\0:-[]{}&*!|>'\"%@#?,\\é9", "<<: ", "!!set ", "\n---\n", ""])
        refusals += refused(write(GOOD[:at] + junk + GOOD[at + random.randrange(4) :]))
    assert refusals > 100


@pytest.mark.parametrize("bundled", [None, *scenario_file.bundled()])
def test_the_saved_scenario_loads_back_equal(write, tmp_path, bundled):
    scenario = load(bundled or write(GOOD), seed=5)
    scenario_file.save(scenario, tmp_path)
    assert load(tmp_path / "scenario.yaml").model_dump() == scenario.model_dump()


def test_the_seed_decides_the_schedule(write):
    def schedule(seed):
        scenario = load(write(GOOD), seed=seed)
        return scenario.schedule(Targets.of(lay_out(scenario)))

    assert schedule(1) == schedule(1) != schedule(2)
    assert [at for at, _ in schedule(1)] == [5, 10, 20]
    assert len(schedule(1)[0][1].effects) == 5


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import nothing_such", "failed at line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("class Mine(Fault):\n  fault: str = 'stall'", "already has a fault"),
        ("class Mine(Fault):\n  fault: str = 'unfinished'", "needs an effects"),
        (
            "from camrig.emulator.effects import ShutDown\nclass Mine(Fault):\n"
            "  fault: str = 'unfinished'\n  def effects(*_): return [ShutDown('nvr')]",
            'ShutDown needs a camera, not "nvr"',
        ),
    ],
)
def test_a_broken_plugin_is_a_mistake(write, monkeypatch, code, message):
    monkeypatch.setattr(Fault, "family", dict(Fault.family))
    text = GOOD.replace("stall, target: gate-*, share: 25%", "unfinished, target: gate-1")
    path = write("plugins: mine.py\n" + text)
    path.with_name("mine.py").write_text(f"from camrig import Fault\n{code}")
    with pytest.raises(UsageError, match=message):
        load(path)
