"""`camrig system queue`, `worker` and `tile`."""

import json
import logging
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from camrig.errors import UsageError
from camrig.extras import need
from camrig.system.service.address import Address, parse_address
from camrig.units import parse_duration

if TYPE_CHECKING:
    from camrig.system.polyphony.queue import Queue

_ADDRESSES = "A SQLite file, nats://HOST:PORT/NAME or sqs://NAME."
queue_option = click.option(
    "--queue",
    "address",
    default="queue.db",
    envvar="CAMRIG_QUEUE",
    show_default=True,
    show_envvar=True,
    metavar="PATH|URL",
    help=_ADDRESSES,
)
out_option = click.option(
    "--out", required=True, metavar="DIR", help="A directory, or s3://BUCKET/PREFIX."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _open(address: str, *, existing: bool = False) -> "Queue":
    from camrig.system.polyphony.queue import Queue

    if existing and "://" not in address and not os.path.exists(address):
        raise UsageError(f'there is no queue at "{address}": name one with --queue')
    return Queue(address)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _be_nice() -> None:
    """Before any thread starts: on Linux, each has a priority of its own."""
    os.nice(max(10 - os.nice(0), 0))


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
    with _open(address) as opened:
        ids = opened.put([*tasks, *filter(None, lines)], attempts=attempts)
    click.echo(f"queued {len(ids)}")


@queue.command()
@queue_option
@json_option
def status(address: str, as_json: bool) -> None:
    """Count the tasks that are pending (waiting or running) and dead."""
    with _open(address, existing=True) as opened:
        counts = opened.counts()
    text = f"{counts.pending} pending, {counts.dead} dead"
    click.echo(json.dumps(counts._asdict()) if as_json else text)


@queue.command()
@queue_option
@json_option
def dead(address: str, as_json: bool) -> None:
    """List the dead letters, with each failure's error."""
    with _open(address, existing=True) as opened:
        tasks = opened.dead()
    if as_json:
        click.echo(json.dumps([{"id": t.id, "task": t.text, "errors": t.errors} for t in tasks]))
        return
    for task in tasks:
        click.echo(f"{_printable(task.id)}  {_printable(task.text)}")
        for number, error in enumerate(task.errors, 1):
            click.echo(f"  {number}. {_printable(error)}")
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
    with _open(address, existing=True) as opened:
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
    with _open(address) as opened:
        if tasks:
            click.echo(f"queued {len(opened.put(tasks))}")
        if listen:
            from camrig.system.polyphony import webhook

            webhook.serve(listen, opened, exporter)


@click.command()
@queue_option
@click.option(
    "--handlers",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A directory of Python files with handlers. New and changed ones are picked up.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1000),
    show_default="one for each core",
    help="How many tasks run at once.",
)
@click.option("--processes", is_flag=True, help="Run every handler in a child process.")
@click.option(
    "--lease",
    type=parse_duration,
    default="10s",
    show_default=True,
    metavar="DURATION",
    help="How long a dead worker's tasks stay hidden. A live one renews it.",
)
@click.option(
    "--grace",
    type=parse_duration,
    default="2s",
    show_default=True,
    metavar="DURATION",
    help="How long running tasks may go on after SIGTERM, before they are handed back.",
)
def worker(
    address: str,
    handlers: Path | None,
    concurrency: int | None,
    processes: bool,
    lease: float,
    grace: float,
) -> None:
    """Do a queue's tasks, until SIGTERM or Ctrl-C."""
    _be_nice()
    from camrig.system.polyphony.worker import Worker, log
    from camrig.system.service.serving import start_logging

    start_logging()
    for chatty in "botocore", "pyvips":
        logging.getLogger(chatty).setLevel(logging.WARNING)
    with _open(address) as opened:
        running = Worker(
            opened, handlers, concurrency=concurrency, processes=processes, lease=lease, grace=grace
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: running.stop())
        log.info("waiting for tasks")
        running.run()
    # Python would wait for any thread that an abandoned task had started.
    sys.stdout.flush()
    os._exit(0)


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@out_option
@click.option(
    "--queue",
    "address",
    metavar="PATH|URL",
    help=f"Share the work with this queue's workers. {_ADDRESSES}",
)
@click.option(
    "--workers",
    type=click.IntRange(0, 1000),
    show_default="one for each core",
    help="How many processes work here.",
)
@click.option(
    "--region",
    type=click.IntRange(min=1),
    default=128,
    show_default=True,
    metavar="MEGAPIXELS",
    help="A larger image is split into bands of about this size.",
)
def tile(
    inputs: tuple[str, ...], out: str, address: str | None, workers: int | None, region: int
) -> None:
    """Make a Deep Zoom pyramid of each image, and a page that shows them.

    An INPUT is an image, a folder of images, or either in S3. Exits with 1 if an image failed.
    """
    if workers == 0 and not address:
        raise click.UsageError("with --workers 0, name a --queue that other workers take from")
    if workers != 0:
        need("pyvips")
    _be_nice()
    from tempfile import TemporaryDirectory

    from camrig.system.polyphony.harmonic import page
    from camrig.system.polyphony.harmonic.tiling import Tiling
    from camrig.system.polyphony.worker import Worker, in_background

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        address = address or f"{stack.enter_context(TemporaryDirectory())}/queue.db"
        opened = stack.enter_context(_open(address))
        tiling = Tiling(inputs, out, region)
        tiling.submit(opened)
        local = None
        if workers != 0 and tiling.jobs:
            local = stack.enter_context(in_background(Worker(opened, concurrency=workers, grace=0)))
        bar = click.progressbar(
            length=len(tiling.jobs), show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
        )

        def advance(finished: int) -> None:
            if local and local.done():
                local.result()  # raises what ended it, for which we would otherwise wait for ever
            bar.update(finished - bar.pos)

        with bar:
            summary = tiling.wait(opened, advance)
    for source, cause in summary.failed.items():
        click.echo(_printable(f"{source}: {cause}"), err=True)
    click.echo(
        f"{summary.made} made, {summary.kept} there already, {len(summary.failed)} failed;"
        f" open {_printable(tiling.out.location)}/{page.key(tiling.out)}"
    )
    sys.exit(1 if summary.failed else 0)
