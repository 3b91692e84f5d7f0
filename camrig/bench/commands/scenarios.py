"""Commands for writing scenarios."""

from pathlib import Path

import click

from camrig.emulator.terminal import counted, json_option, print_json, print_table
from camrig.errors import UsageError

_STARTER = Path(__file__).parent.with_name("starter")


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--workflow", is_flag=True, help="Write only a GitHub Actions nightly soak.")
def init(directory: Path, workflow: bool) -> None:
    """Write a small scenario, a recorder and a test to start from."""
    files = {directory / path.name: path for path in sorted(_STARTER.iterdir()) if path.is_file()}
    if workflow:
        files = {directory / ".github/workflows/camrig.yml": _STARTER / "nightly/workflow.yml"}
    if taken := [str(path) for path in files if path.exists()]:
        raise UsageError(f"{', '.join(taken)} would be overwritten: name another directory")
    try:
        for path, source in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source.read_bytes())
            click.echo(f"wrote {path}")
    except OSError as error:
        raise UsageError(f"cannot write into {directory}: {error.strerror}") from None
    step = (
        "set the repository variable CAMRIG_SOURCE"
        if workflow
        else f"camrig run {directory / 'scenario.yaml'}"
    )
    click.echo(f"next: {step}")


@click.command()
@click.argument("scenario")
def validate(scenario: str) -> None:
    """Check a scenario in full, and start nothing."""
    from camrig.bench.scenario_file import load
    from camrig.emulator.layout import lay_out

    loaded = load(scenario)
    plan = lay_out(loaded)
    parts = {
        "zone": plan.zones,
        "camera": plan.cameras,
        "host": plan.hosts,
        "process": plan.processes,
        "fault": loaded.faults,
        "check": loaded.checks,
    }
    counts = ", ".join(counted(len(items), noun) for noun, items in parts.items())  # type: ignore[arg-type]
    click.echo(f"{loaded.name} is valid: {counts}")


@click.command()
@click.argument("scenario", required=False)
def schema(scenario: str | None) -> None:
    """Print the JSON Schema of scenario files, with this scenario's plugins if one is given."""
    from camrig.bench import scenario_file
    from camrig.bench.schema import schema

    if scenario:
        scenario_file.load(scenario)
    print_json(schema())


@click.command("list")
@click.argument("what", type=click.Choice(["faults", "quirks", "models", "checks", "scenarios"]))
@json_option
def list_(what: str, as_json: bool) -> None:
    """List the faults, quirks, camera models, checks or bundled scenarios."""
    from camrig.bench.checks import Check
    from camrig.bench.faults import Fault
    from camrig.bench.scenario_file import bundled
    from camrig.firmware_stubs.models import CameraModel
    from camrig.firmware_stubs.quirks import Quirk

    if what == "scenarios":  # each file's first line is a comment that describes it
        found = {n: path.read_text().split("\n")[0].lstrip("# ") for n, path in bundled().items()}
    else:
        family = {
            "faults": Fault.family,
            "quirks": Quirk.family,
            "models": CameraModel.family,
            "checks": Check.family,
        }[what]
        found = {name: family[name].summary() for name in sorted(family)}
    print_table([{"name": name, "summary": summary} for name, summary in found.items()], as_json)
