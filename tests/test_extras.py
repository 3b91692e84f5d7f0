import subprocess
import sys

import pytest

WITHOUT = "import sys; sys.modules[{!r}] = None\n"


def run_without(module, code):
    command = [sys.executable, "-c", WITHOUT.format(module) + code]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_missing_extra_names_the_command_that_installs_it():
    code = "from camrig.system.swank.pictures import decode; decode('mjpeg', [b''])"
    assert "-m pip install 'camrig[mjpeg]'" in run_without("simplejpeg", code).stderr


@pytest.mark.parametrize(
    "module",
    [
        "firmware_stubs.filming",
        "system.swank.server",
        "system.streams.server",
        "bench.suites.swank.spotter",
    ],
)
def test_what_run_swank_uses_needs_no_simplejpeg(module):
    done = run_without("simplejpeg", f"import camrig.{module}")
    assert done.returncode == 0, done.stderr
