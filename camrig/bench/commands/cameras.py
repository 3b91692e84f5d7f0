"""The inventory command."""

import csv
import os
from pathlib import Path

import click

from camrig.emulator.terminal import find_rig, json_option, print_table, rig_option

_FORMATS = ["table", "csv", "json", "frigate", "go2rtc", "motion"]


def _inventory(scenario: str | None, rig: str | None) -> str:
    """As CSV."""
    from camrig.emulator import inventory
    from camrig.emulator.protocol import Boot, Describe

    if scenario is not None:
        from camrig.bench.scenario_file import load
        from camrig.emulator.layout import lay_out

        plan = lay_out(load(scenario))
    elif listed := os.environ.get("CAMRIG_CAMERAS"):  # a host cannot see the control socket
        return Path(listed).read_text()
    else:
        plan = find_rig(rig).call(Describe(), Boot).plan
    return inventory.as_csv(plan.cameras)


@click.command()
@click.argument("scenario", required=False)
@click.option("--format", "form", type=click.Choice(_FORMATS), default="table")
@click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    default="motion.d",
    show_default=True,
    help="Where --format motion writes a file for each camera.",
)
@rig_option
@json_option
def cameras(
    scenario: str | None, form: str, directory: Path, rig: str | None, as_json: bool
) -> None:
    """List the cameras of a live rig, or of a scenario, or configure a recorder for them."""
    text = _inventory(scenario, rig)
    rows = list(csv.DictReader(text.splitlines()))
    if form in ("table", "json"):
        print_table(rows, as_json or form == "json")
    elif form == "csv":
        click.echo(text, nl=False)
    else:
        from camrig.bench import configurations

        if form == "motion":
            click.echo(configurations.motion(rows, directory), nl=False)
        else:
            write = configurations.frigate if form == "frigate" else configurations.go2rtc
            click.echo(write(rows), nl=False)
