"""The command that judges a saved run again."""

import sys
from pathlib import Path

import click

from camrig.emulator.terminal import json_option


@click.command()
@click.argument(
    "directory", metavar="RUN", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@json_option
def check(directory: Path, as_json: bool) -> None:
    """Judge a saved run again."""
    from camrig.bench import display, scenario_file, verdict

    outcome = verdict.judge(directory, scenario_file.load_saved(directory))
    display.show(outcome, directory, as_json)
    sys.exit(outcome.exit_status)
