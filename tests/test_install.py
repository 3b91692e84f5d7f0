"""camrig as a user installs it: into a new environment, with nothing of this checkout in reach."""

import json
import os
import shlex
import subprocess
import sys
from functools import partial

import pytest

from tests.manual import ROOT, example, shell
from tests.support import require

NEWEST = "python3.15"  # the other tests run on the oldest


def wheel(directory):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", directory]
    subprocess.run([*build, ROOT], check=True, capture_output=True)
    (made,) = directory.glob("*.whl")
    return made.as_uri()


def git_url(directory):
    require("git")
    return ROOT.as_uri().replace("file://", "git+file://localhost")  # pip 23 wants a host


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("python", "source"),
    [
        pytest.param(sys.executable, git_url, marks=pytest.mark.soak, id="git"),
        pytest.param(sys.executable, wheel, marks=pytest.mark.soak, id="wheel"),
        pytest.param(NEWEST, wheel, marks=pytest.mark.full_size, id="newest"),
    ],
)
def test_the_readme_works_after_installing(python, source, tmp_path):
    project, venv = tmp_path / "my project", tmp_path / "venv"
    project.mkdir()
    subprocess.run([require(python), "-m", "venv", venv], check=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYT")}
    env |= {"PATH": f"{venv}/bin:{env['PATH']}", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    sh = partial(shell, directory=project, env=env)
    wanted = f"camrig[pytest] @ {source(tmp_path)}"
    sh(shlex.join(["pip", "install", "--constraint", f"{ROOT}/requirements.lock", wanted]))

    assert "verdict: pass" in sh(example("README.md", "sh", "camrig init"))
    (project / "test_readme.py").write_text(example("README.md", "python"))
    assert "1 passed" in sh("pytest test_readme.py")
    assert json.loads(sh("camrig run swank --json"))["verdict"] == "pass"

    said = sh("! camrig system queue status --queue nats://127.0.0.1:1 2>&1")
    sh(said.split("`")[1])  # the command that the message names
    sh("python -c 'import nats'")
