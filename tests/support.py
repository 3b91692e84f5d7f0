"""Helpers that any test may use."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

CAMRIG = str(Path(sys.executable).with_name("camrig"))


def require(program):
    """The program's path. Without it the test skips for users, and fails under CI."""
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def capped(*command):
    """Runs it with little time and memory, as a refusal should need."""
    limits = [require("prlimit"), "--cpu=20", "--data=500000000"]
    return subprocess.run([*limits, *command], capture_output=True, text=True)


def wait_until(condition, timeout=10, what="the condition"):
    """The first true value that `condition()` returns."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value
