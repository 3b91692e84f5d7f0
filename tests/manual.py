"""The code blocks of the README and docs/."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def example(page, language, holding=""):
    """The first block on that page that holds those words."""
    (path,) = (it for it in PAGES if it.name == page)
    return next(block for block in blocks(path, language) if holding in block)


def shell(script, directory, env):
    """Its output. The first command that fails ends it, and the test."""
    done = subprocess.run(
        ["sh", "-ec", script], cwd=directory, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
