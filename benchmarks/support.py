"""What several benchmarks need."""

import json
import os
import subprocess
import sys
import time
import traceback
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from camrig import Rig, Scenario

HERE = Path(__file__).parent
CAMRIG = str(Path(sys.executable).with_name("camrig"))
ISOLATED = ["unshare", "-r", "-n", "-m", "-p", "-f", "--kill-child", "--mount-proc"]


@contextmanager
def scratch():
    """A directory that also holds the control sockets, apart from the user's rigs."""
    with TemporaryDirectory() as directory:
        os.environ["XDG_RUNTIME_DIR"] = directory
        yield Path(directory)


@contextmanager
def rig_of(scenario):
    with scratch() as directory:
        loaded = Scenario.model_validate({"directory": HERE} | scenario)
        with Rig(loaded, out=directory / "run") as rig:
            yield rig


def write_scenario(path, scenario):
    path.write_text(json.dumps(scenario))
    return str(path)


def timed(*command, **options):
    began = time.monotonic()
    subprocess.run(command, check=True, capture_output=True, **options)
    return time.monotonic() - began


def settle(patience=15):
    """Waits until the machine is idle: the kernel dismantles namespaces after their owner ends."""
    deadline = time.monotonic() + patience
    while psutil.cpu_percent(0.3) > 10 and time.monotonic() < deadline:
        pass


def run_parts(parts, names, call=lambda part: part()):
    """Those named, or all. One that breaks does not cost the others their figures."""
    if unknown := set(names) - {part.__name__ for part in parts}:
        sys.exit(f"no part {unknown.pop()}: there are {', '.join(p.__name__ for p in parts)}")
    broken = []
    for part in parts:
        if not names or part.__name__ in names:
            settle()
            try:
                call(part)
            except Exception:
                traceback.print_exc()
                broken.append(part.__name__)
    if broken:
        sys.exit(f"broke: {', '.join(broken)}")


def in_scratch(part):
    with scratch() as directory:
        part(directory)
