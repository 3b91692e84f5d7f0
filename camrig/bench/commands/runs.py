"""Commands that start rigs and judge runs."""

import re
import sys
from pathlib import Path

import click

from camrig.emulator.terminal import counted, json_option
from camrig.errors import UsageError

out_option = click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="The run's directory."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="Replaces the scenario's."
)


def _duration(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    from camrig.units import parse_duration

    try:
        return None if value is None else parse_duration(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("scenario")
@out_option
@seed_option
@click.option("--duration", callback=_duration, metavar="D", help="Replaces the scenario's.")
@json_option
def run(
    scenario: str, out: Path | None, seed: int | None, duration: float | None, as_json: bool
) -> None:
    """Bring a scenario up, inject its faults, and judge it."""
    from camrig.bench import display, scenario_file, whole_run

    loaded = scenario_file.load(scenario, seed=seed, duration=duration)
    with display.Progress(loaded) as progress:
        finished = whole_run.run(loaded, out, progress)
    display.show(finished.outcome, finished.directory, as_json)
    if finished.breakdown:
        raise finished.breakdown
    sys.exit(finished.outcome.exit_status)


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
