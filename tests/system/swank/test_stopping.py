import subprocess
import sys

SIGNALLED_JUST_AFTER_WAKING = """
import os, select, signal
from camrig.system.service.backoff import Backoff
from camrig.system.swank.guardian import Child, guard

def wake(*_):
    select.select = real
    os.killpg(0, signal.SIGTERM)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    return [], [], []

real, select.select = select.select, wake
child = Child("web", signal.pause, Backoff(1, 1, 1))
guard([child])
"""


def test_children_that_end_with_their_group_are_not_taken_to_have_crashed():
    command = [sys.executable, "-c", SIGNALLED_JUST_AFTER_WAKING]
    done = subprocess.run(command, capture_output=True, text=True, process_group=0)
    assert (done.returncode, done.stderr) == (0, "")
