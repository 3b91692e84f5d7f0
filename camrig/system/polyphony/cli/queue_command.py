"""`camrig system queue`."""

import json
from typing import BinaryIO

import click

from camrig.errors import UsageError
from camrig.system.polyphony.cli.common import open_queue, out_option, printable, queue_option
from camrig.system.service.address import Address, parse_address
from camrig.units import parse_duration

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def queue() -> None:
    """Put tasks in a queue, count them, and look after those that failed."""


@queue.command()
@click.argument("tasks", nargs=-1)
@click.option(
    "--file", type=click.File("rb"), help="A UTF-8 file with a task on each line; - is stdin."
)
@click.option(
    "--attempts", default=3, show_default=True, help="The failures that make a dead letter."
)
@queue_option
def put(tasks: tuple[str, ...], file: BinaryIO | None, attempts: int, address: str) -> None:
    """Add TASKS, which are texts that some handler accepts."""
    if not tasks and not file:
        raise click.UsageError("give tasks as arguments, or one on each line of a --file")
    try:
        text = file.read().decode("utf-8-sig") if file else ""
        if "\0" in text:
            raise UnicodeError("it has zero bytes")
    except UnicodeError as error:
        raise UsageError(f"--file is not UTF-8 text ({error}): save it as that") from error
    lines = map(str.strip, text.replace("\r", "\n").split("\n"))
    with open_queue(address) as opened:
        ids = opened.put([*tasks, *filter(None, lines)], attempts=attempts)
    click.echo(f"queued {len(ids)}")


@queue.command()
@queue_option
@json_option
def status(address: str, as_json: bool) -> None:
    """Count the tasks that are pending (waiting or running) and dead."""
    with open_queue(address, existing=True) as opened:
        counts = opened.counts()
    text = f"{counts.pending} pending, {counts.dead} dead"
    click.echo(json.dumps(counts._asdict()) if as_json else text)


@queue.command()
@queue_option
@json_option
def dead(address: str, as_json: bool) -> None:
    """List the dead letters, with each failure's error."""
    with open_queue(address, existing=True) as opened:
        tasks = opened.dead()
    if as_json:
        click.echo(json.dumps([{"id": t.id, "task": t.text, "errors": t.errors} for t in tasks]))
        return
    for task in tasks:
        click.echo(f"{printable(task.id)}  {printable(task.text)}")
        for number, error in enumerate(task.errors, 1):
            click.echo(f"  {number}. {printable(error)}")
    if not tasks:
        click.echo("no dead letters", err=True)


@queue.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every dead letter.")
@queue_option
def retry(ids: tuple[str, ...], everything: bool, address: str) -> None:
    """Put dead letters back in the queue, with all their attempts."""
    if bool(ids) == everything:
        raise click.UsageError("give either ids, which `camrig system queue dead` lists, or --all")
    with open_queue(address, existing=True) as opened:
        found = opened.retry(ids or None)
    click.echo(f"queued {len(found)} again")
    if unknown := sorted(set(ids) - {task.id for task in found}):
        raise UsageError(f'no dead letter "{unknown[0]}": `camrig system queue dead` lists them')


@queue.command()
@click.argument("alerts", nargs=-1, type=click.File("rb"))
@click.option("--streams", required=True, metavar="DIR|URL", help="The store with the footage.")
@out_option
@click.option(
    "--margin",
    type=parse_duration,
    default="10s",
    show_default=True,
    metavar="DURATION",
    help="How much footage before and after each alert.",
)
@click.option(
    "--listen", type=parse_address, metavar="HOST:PORT", help="Be Swank's --webhook, until SIGTERM."
)
@queue_option
def evidence(
    alerts: tuple[BinaryIO, ...],
    streams: str,
    out: str,
    margin: float,
    listen: Address | None,
    address: str,
) -> None:
    """Have Swank's ALERTS, which are JSON files, exported as an MP4 and a contact sheet."""
    if not alerts and not listen:
        raise click.UsageError("name alerts' JSON files, or an address to --listen on")
    from camrig.system.polyphony.evidence import Exporter

    exporter = Exporter(streams, out, margin)
    tasks = [exporter.task(file.read(), file.name) for file in alerts]
    with open_queue(address) as opened:
        if tasks:
            click.echo(f"queued {len(opened.put(tasks))}")
        if listen:
            from camrig.system.polyphony import webhook

            webhook.serve(listen, opened, exporter)
