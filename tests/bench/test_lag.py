"""The verdict under overload, both ways."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.rigs import camrig, checks, site, write

pytestmark = pytest.mark.full_size
CORE = str(max(os.sched_getaffinity(0)))
ON_ONE_CORE = ["taskset", "-c", CORE]
# Sound, but it has a second's work to do before it connects.
SOUND = (
    f'{sys.executable} -S -c "import time\nwhile time.process_time() < 1: pass"\n'
    "exec curl -s -o /dev/null http://cam-1/video"
)
SPINNING = "for _ in 1 2 3 4 5 6 7 8; do while :; do :; done & done; wait"


def run(directory, command, hogs=0):
    check = {"check": "cameras-watched", "within": "7s"}
    path = write(directory, site({"viewer": command}, 1), duration="8s", checks=[check])
    spin = "import os\nwhile not os.path.exists('run/logs/box'): __import__('time').sleep(0.05)\n"
    with ExitStack() as stack:
        for _ in range(hogs):
            hog = subprocess.Popen(
                # Niced, as the programs of a rig beside this one are.
                [*ON_ONE_CORE, "nice", sys.executable, "-S", "-c", f"{spin}while True: pass"],
                cwd=directory,
                start_new_session=True,  # or they would share one turn, under autogroup scheduling
            )
            stack.callback(hog.wait)
            stack.callback(hog.kill)
        status = camrig("run", path, "--out", directory / "run", prefix=ON_ONE_CORE).returncode
    return status, checks(directory / "run")["cameras-watched"]["detail"]


def test_a_sound_program_is_not_accused_on_an_overloaded_machine(tmp_path):
    status, detail = run(tmp_path, SOUND, hogs=12)
    assert status == 3
    assert "overloaded" in detail


def test_a_program_that_keeps_the_machine_busy_itself_is_accused(tmp_path):
    assert run(tmp_path, SPINNING)[0] == 1
