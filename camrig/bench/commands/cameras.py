"""The inventory command."""

import click

from camrig.emulator.terminal import find_rig, json_option, print_table, rig_option


@click.command()
@click.argument("scenario", required=False)
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table")
@rig_option
@json_option
def cameras(scenario: str | None, form: str, rig: str | None, as_json: bool) -> None:
    """List the cameras of a live rig, or of a scenario."""
    from camrig.emulator import inventory
    from camrig.emulator.protocol import Boot, Describe

    if scenario is None:
        plan = find_rig(rig).call(Describe(), Boot).plan
    else:
        from camrig.bench.scenario_file import load
        from camrig.emulator.layout import lay_out

        plan = lay_out(load(scenario))
    if form == "csv":
        click.echo(inventory.as_csv(plan.cameras), nl=False)
    else:
        print_table([*map(inventory.row, plan.cameras)], as_json or form == "json")
