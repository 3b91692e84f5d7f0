"""Commands that start rigs and judge runs."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from camrig.emulator.terminal import counted, json_option
from camrig.errors import UsageError

if TYPE_CHECKING:
    from camrig.bench.scenario import Scenario

run_argument = click.argument(
    "directory", metavar="RUN", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
out_option = click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="The run's directory."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="Replaces the scenario's."
)


def duration(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    from camrig.units import parse_duration

    try:
        return None if value is None else parse_duration(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def play(scenario: "Scenario", out: Path | None, as_json: bool) -> NoReturn:
    from camrig.bench import display, whole_run

    with display.Progress(scenario) as progress:
        finished = whole_run.run(scenario, out, progress)
    display.show(finished.outcome, finished.directory, as_json)
    if finished.breakdown:
        raise finished.breakdown
    sys.exit(finished.outcome.exit_status)


@click.command()
@click.argument("scenario")
@out_option
@seed_option
@click.option(
    "--duration", "length", callback=duration, metavar="D", help="Replaces the scenario's."
)
@json_option
def run(
    scenario: str, out: Path | None, seed: int | None, length: float | None, as_json: bool
) -> None:
    """Bring a scenario up, inject its faults, and judge it."""
    from camrig.bench import scenario_file

    play(scenario_file.load(scenario, seed=seed, duration=length), out, as_json)


@click.command()
@click.argument("scenario")
@click.option("--name", help="The rig's name; by default the scenario's.")
@out_option
@seed_option
def up(scenario: str, name: str | None, out: Path | None, seed: int | None) -> None:
    """Bring a scenario up and leave it running, with no faults."""
    from camrig.bench import display, scenario_file
    from camrig.bench.rig import Rig

    if name is not None and not re.fullmatch(r"\w[\w.-]{0,49}", name):
        raise UsageError(f'"{name}" cannot name a rig: use up to 50 letters, digits and dashes')
    loaded = scenario_file.load(scenario, seed=seed)
    with display.Progress(loaded) as progress:
        rig = Rig(loaded, out=out, name=name or loaded.name, observer=progress).__enter__()
        rig.detach()
    plan = rig.plan
    click.echo(
        f"{rig.name} is up: {counted(len(plan.cameras), 'camera')}, "
        f"{counted(len(plan.processes), 'process')}\nrun: {rig.directory}"
    )
