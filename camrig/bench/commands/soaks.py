"""Commands for long runs, and for making sense of one that failed."""

import sys
from pathlib import Path

import click

from camrig.bench.commands.runs import duration, out_option, play, run_argument, seed_option
from camrig.emulator.terminal import counted, json_option
from camrig.errors import UsageError


@click.command()
@click.argument("scenario")
@click.option(
    "--duration", "length", callback=duration, default="10m", show_default=True, metavar="D"
)
@out_option
@seed_option
@json_option
def soak(scenario: str, length: float, out: Path | None, seed: int | None, as_json: bool) -> None:
    """Run a scenario under faults drawn from the seed, until a check fails."""
    from camrig.bench import scenario_file

    play(scenario_file.load(scenario, seed=seed).soaked(length), out, as_json)


@click.command()
@run_argument
@out_option
@json_option
def replay(directory: Path, out: Path | None, as_json: bool) -> None:
    """Run a saved run's scenario again, with the same faults at the same times."""
    from camrig.bench import scenario_file

    play(scenario_file.load_saved(directory), out, as_json)


@click.command()
@run_argument
@click.option(
    "--budget",
    callback=duration,
    default="30m",
    show_default=True,
    metavar="D",
    help="The time that the search may take.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 100),
    default=4,
    show_default=True,
    help="Runs to count how often a schedule fails.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 64),
    help="Rigs side by side. By default 4 for a small rig, and 1 for a large.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="For the result; by default under RUN/shrunk.",
)
def shrink(
    directory: Path, budget: float, repeats: int, jobs: int | None, out: Path | None
) -> None:
    """Cut a failed run down to the least that still fails, as a scenario and a test."""
    from functools import partial

    from camrig.bench import runs, scenario_file, verdict, whole_run
    from camrig.bench.soak import regression
    from camrig.bench.soak.trials import Trials

    scenario = scenario_file.load_saved(directory)
    outcome = verdict.judge(directory, scenario)
    if outcome.verdict != "fail":
        raise UsageError(f"the verdict of {directory} is {outcome.verdict}: only a failure shrinks")
    place = runs.create("shrunk", out, parent=directory / "shrunk")
    trials = Trials(scenario, outcome, place, jobs, partial(click.echo, err=True))
    with whole_run.interruptible(trials.interrupted):
        shrunk = trials.shrink(budget, repeats)
    if shrunk is None:
        click.echo("the failure did not come back: try more --repeats")
        sys.exit(3)
    regression.write(shrunk, place)
    for fault in shrunk.scenario.faults:
        lasting = f" for {fault.for_:g}s" if fault.for_ else ""
        click.echo(f"{fault.at:6.1f} s  {fault.label}{lasting}")
    counts = f"; it failed {shrunk.failures} of {shrunk.runs} runs" if shrunk.runs else ""
    click.echo(
        f"{counted(len(outcome.faults), 'fault')} shrank to {len(shrunk.scenario.faults)}{counts}\n"
        f"scenario: {place / 'shrunk.yaml'}\ntest: {place / 'test_shrunk.py'}"
    )


@click.command()
@run_argument
def report(directory: Path) -> None:
    """Draw a saved run again, as report.html."""
    from camrig.bench import scenario_file, verdict
    from camrig.bench.report.page import REPORT

    verdict.judge(directory, scenario_file.load_saved(directory))
    click.echo(directory / REPORT)
