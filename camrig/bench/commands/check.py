"""The command that judges a saved run again."""

import sys
from pathlib import Path

import click

from camrig.bench.commands.runs import run_argument
from camrig.emulator.terminal import json_option, print_json, print_table

_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@run_argument
@click.option("--files", type=_DIRECTORY, metavar="DIR", help="Audit footage exported to here.")
@click.option("--cameras", is_flag=True, help="Print the audit of each camera instead.")
@json_option
def check(directory: Path, files: Path | None, cameras: bool, as_json: bool) -> None:
    """Judge a saved run again."""
    from camrig.bench import display, scenario_file, verdict
    from camrig.bench.audit import findings
    from camrig.bench.checks import Recordings
    from camrig.emulator.record import RunRecord

    scenario = scenario_file.load_saved(directory)
    audits = [each for each in scenario.checks if isinstance(each, Recordings)] or [Recordings()]
    if files:
        exported = {"dir": files.resolve(), "host": None, "files": None}
        audits = [audit.model_copy(update=exported) for audit in audits]
        others = [each for each in scenario.checks if not isinstance(each, Recordings)]
        scenario = scenario.model_copy(update={"checks": [*others, *audits]})
    outcome = verdict.judge(directory, scenario)
    if cameras:
        run = RunRecord(directory)
        accounts = [each for audit in audits for each in audit.audit(run, audit.summaries(run))[0]]
        if as_json:
            print_json(accounts)
        else:
            print_table([*map(findings.row, accounts)])
    else:
        display.show(outcome, directory, as_json)
    sys.exit(outcome.exit_status)
