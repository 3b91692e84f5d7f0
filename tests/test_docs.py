"""The manual's examples work, its links lead somewhere, and its reference is up to date."""

import os
import re
import shlex
import signal
import subprocess
from functools import partial
from itertools import takewhile
from pathlib import Path

import av
import click
import pytest

from camrig import Check, Fault, load
from camrig.cli import main
from tests.manual import PAGES, ROOT, blocks, example, shell
from tests.support import CAMRIG, require, wait_until

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def env(tmp_path):
    path = f"{Path(CAMRIG).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "XDG_RUNTIME_DIR": str(tmp_path)}
    yield env
    subprocess.run([CAMRIG, "down"], env=env, capture_output=True)


@pytest.fixture
def sh(tmp_path, env):
    return partial(shell, directory=tmp_path, env=env)


def test_the_reference_is_that_of_the_code(sh, tmp_path):
    sh(f"python '{ROOT}/scripts/reference.py' .")  # apart from the plugins that other tests load
    for name in ("reference.md", "scenario.schema.json"):
        assert (ROOT / "docs" / name).read_text() == (tmp_path / name).read_text(), "`make docs`"
    unexplained = re.findall(r".*\|  \|\n", (tmp_path / "reference.md").read_text())
    assert not unexplained


def anchors(page):
    titles = re.findall(r"^#+ (.*)", re.sub("```.*?```", "", page.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def commands(page):
    typed = [line for text in blocks(page, "console") for line in re.findall(r"\$ (.*)", text)]
    scripts = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    for line in typed + scripts:
        if found := re.match("(sudo )?camrig (.*)", line):
            words = shlex.split(found[2], comments=True)
            yield list(takewhile(lambda word: word not in ("|", "&", ">"), words))


@each_page
def test_every_command_and_option_shown_exists(page):
    for words in commands(page):
        command = main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        context = click.Context(command, **command.context_settings)
        _, left_over, _ = command.make_parser(context).parse_args(words)
        assert not left_over


def test_the_plugins_and_scenarios_load(tmp_path, monkeypatch):
    for family in (Fault, Check):
        monkeypatch.setattr(family, "family", dict(family.family))
        (tmp_path / f"{family.key}.py").write_text(example(f"{family.key}s.md", "python", "class"))
    network = example("scenarios.md", "yaml").split("checks:")[0]
    (tmp_path / "depot.yaml").write_text(
        f"{network}  - {{fault: firmware-crash, target: gate-1}}\n"
        f"{example('checks.md', 'yaml')}  - {{check: wrote-files, host: nvr}}\n"
        "plugins: [fault.py, check.py]\n"
    )
    scenario = load(tmp_path / "depot.yaml")
    assert (len(scenario.faults), len(scenario.checks)) == (2, 5)


def test_the_model_and_the_quirk_act(sh, tmp_path):
    (tmp_path / "mine.py").write_text(example("misbehaviours.md", "python"))
    zone = "{cameras: {gate: {model: hasty, quirks: [shouted-timeout]}}, hosts: {nvr: {}}}"
    (tmp_path / "rig.yaml").write_text(f"plugins: [mine.py]\nzones: {{yard: {zone}}}")
    require("ffprobe")
    probe = "ffprobe -v trace -analyzeduration 1 -rtsp_transport tcp rtsp://gate-1/live"
    assert "TIMEOUT=10" in sh(f"camrig up rig.yaml\ncamrig exec nvr -- {probe} 2>&1")


def test_the_detector_sees_the_light_go_on(sh, tmp_path):
    require("ffmpeg")
    (tmp_path / "mine.py").write_text(example("swank.md", "python", "def detect"))
    sh("ffmpeg -f lavfi -i testsrc=d=12:r=5 -vf 'eq=brightness=-1:enable=lt(t\\,6)' -g 5 a.ts")
    assert sh("camrig system swank detect a.ts --detector mine:detect").count("0.9") == 1


def test_the_commands_on_a_live_rig(sh, tmp_path):
    require("ffmpeg")
    require("curl")
    sh(f"camrig init\n{example('scenarios.md', 'sh', 'schema')}")
    *up, down = example("commands.md", "sh", "camrig up").splitlines()
    side_by_side = [
        example("cameras.md", "sh", "ffmpeg"),
        example("rtsp-onvif.md", "sh", "ffmpeg"),
        example("hardware.md", "sh", "capture").split("#")[0],
    ]
    sh("\n".join(up))
    sh("".join(f"{command.strip()} &\n" for command in side_by_side) + "wait")
    assert "1 camera confirmed" in sh(example("faults.md", "sh"))
    sh(down)
    assert (tmp_path / "gate.pcap").stat().st_size > 100_000
    for name in ("still.jpg", "gate-1.mp4", "gate-1.mkv"):
        with av.open(tmp_path / name) as file:
            assert next(file.decode(video=0)).width == 640


def test_the_queue_and_its_handler(sh, tmp_path, env):
    (tmp_path / "README.md").write_text("one two three")
    (tmp_path / "handlers").mkdir()
    (tmp_path / "handlers/words.py").write_text(example("polyphony.md", "python", "words.py"))
    put, work, dead = example("polyphony.md", "sh", "queue put").splitlines()
    sh(put)
    options = {"cwd": tmp_path, "env": env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(f"exec {work}", shell=True, **options) as worker:
        try:
            wait_until(lambda: "missing.txt" in sh(dead), 60)
        finally:
            worker.send_signal(signal.SIGINT)
        assert worker.communicate()[0] == "3\n"


def test_a_channel_in_a_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("streams.md", "python"), names := {})
    assert [item.data for item in names["items"]] == [b"opened"]
