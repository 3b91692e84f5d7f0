import subprocess
import sys

import pytest
from click.testing import CliRunner

from camrig.bench import scenario_file
from camrig.cli import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command):
    result = CliRunner().invoke(main, [command, "--help"])
    assert (result.exit_code, result.output[:6]) == (0, "Usage:")


def test_help_loads_nothing_heavy():
    code = (
        "import sys, camrig.cli; camrig.cli.main(['--help'], standalone_mode=False); "
        "sys.exit(str({'pydantic', 'rich', 'pyroute2', 'scapy', 'av'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr == "set()\n"


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError(), 4), (OSError(28, "full"), 4), (KeyboardInterrupt(), 130)]
)
def test_camrigs_own_trouble_is_never_the_status_of_a_failed_run(monkeypatch, error, status):
    def load(*_, **__):
        raise error

    monkeypatch.setattr(scenario_file, "load", load)
    assert CliRunner().invoke(main, ["run", "swank"]).exit_code == status
