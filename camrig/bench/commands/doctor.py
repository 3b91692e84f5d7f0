"""The command that tries this machine."""

import sys

import click

from camrig.emulator.terminal import json_option, print_table
from camrig.errors import RigError


@click.command()
@click.option("--measure", is_flag=True, help="Also measure accuracy and capacity; takes a minute.")
@json_option
def doctor(measure: bool, as_json: bool) -> None:
    """Try each thing that a rig needs of this machine, and say how to fix what fails."""
    from camrig.bench.diagnosis import examine

    findings = list(examine())
    if measure and all(each.ok for each in findings):
        from camrig.bench import accuracy

        findings += accuracy.examine()
    rows = [
        {
            "part": each.part,
            "ok": each.ok if as_json else "yes" if each.ok else "NO",
            "detail": each.detail,
        }
        for each in findings
    ]
    print_table(rows, as_json)
    sys.exit(0 if all(each.ok for each in findings) else RigError.status)
