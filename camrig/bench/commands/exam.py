"""The command that examines a recorder."""

import sys
from pathlib import Path

import click

from camrig.bench.commands.runs import out_option
from camrig.emulator.terminal import json_option, print_json, print_table


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1)
@click.option("--once", is_flag=True, help="Start COMMAND once, for all cameras.")
@click.option("--restart", is_flag=True, help="Start COMMAND again whenever it exits.")
@click.option("--files", multiple=True, metavar="GLOB", help="What it records; any video if unset.")
@click.option(
    "--patience", default="150s", show_default=True, metavar="D", help="Time allowed to recover."
)
@click.option(
    "--for", "lasting", default="75s", show_default=True, metavar="D", help="Each fault's length."
)
@click.option("--lead", metavar="D", help="Time to start before the faults begin.  [default: 15s]")
@click.option("--only", multiple=True, metavar="ROWS", help="Names or globs, with commas between.")
@click.option("--plugin", multiple=True, metavar="FILE", help="More quirks, models or faults.")
@click.option("--list", "listing", is_flag=True, help="List the rows, and start nothing.")
@out_option
@json_option
def exam(
    command: tuple[str, ...],
    once: bool,
    restart: bool,
    files: tuple[str, ...],
    patience: str,
    lasting: str,
    lead: str | None,
    only: tuple[str, ...],
    plugin: tuple[str, ...],
    listing: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Run a recorder against every camera model, quirk and fault, side by side.

    COMMAND starts once for each camera, in a directory of the run, with $CAMRIG_CAMERA and
    $CAMRIG_URL set. Quote them, so that your own shell leaves them alone:

    \b
      camrig exam -- ffmpeg -i '$CAMRIG_URL' -c copy '$CAMRIG_CAMERA.mkv'
    """
    from camrig.bench import display, whole_run
    from camrig.bench.exam import paper, rows
    from camrig.emulator.record import RunRecord

    chosen = rows.choose([name for names in only for name in names.split(",")], plugin)
    if listing:
        print_table(
            [{"row": r.name, "kind": r.kind, "summary": r.summary} for r in chosen], as_json
        )
        return
    recorder = paper.Recorder(paper.shell_command(command), once, restart)
    scenario, check = paper.set_paper(chosen, recorder, files, patience, lasting, lead, plugin)
    with display.Progress(scenario) as progress:
        finished = whole_run.run(scenario, out, progress)
    run = RunRecord(finished.directory)
    if finished.breakdown or not run.phase("zero"):
        display.show(finished.outcome, finished.directory, as_json)
        raise finished.breakdown or SystemExit(finished.outcome.exit_status)
    sheet = check.mark(run)
    if as_json:
        print_json(sheet)
    else:
        print_table([mark.cells() for mark in sheet.rows])
        click.echo(f"\n{sheet.detail}\nverdict: {sheet.verdict}\nrun: {finished.directory}")
    sys.exit({"pass": 0, "fail": 1, "inconclusive": 3}[sheet.verdict])
