"""`camrig system tile`."""

import signal
import sys
from contextlib import ExitStack

import click

from camrig.extras import need
from camrig.system.polyphony.cli.common import ADDRESSES, be_nice, open_queue, out_option, printable


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@out_option
@click.option(
    "--queue",
    "address",
    metavar="PATH|URL",
    help=f"Share the work with this queue's workers. {ADDRESSES}",
)
@click.option(
    "--workers",
    type=click.IntRange(0, 1000),
    show_default="one more than the cores",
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
    be_nice()
    from tempfile import TemporaryDirectory

    from camrig.system.polyphony.harmonic import page
    from camrig.system.polyphony.harmonic.tiling import Tiling
    from camrig.system.polyphony.worker import Worker, cores, in_background

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        address = address or f"{stack.enter_context(TemporaryDirectory())}/queue.db"
        opened = stack.enter_context(open_queue(address))
        tiling = Tiling(inputs, out, region)
        tiling.submit(opened)
        local = None
        if workers != 0 and tiling.jobs:
            # The extra one takes a core while another waits for the disk, or for its next task.
            worker = Worker(opened, concurrency=workers or cores() + 1, grace=1)
            local = stack.enter_context(in_background(worker))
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
        click.echo(printable(f"{source}: {cause}"), err=True)
    click.echo(
        f"{summary.made} made, {summary.kept} there already, {len(summary.failed)} failed;"
        f" open {printable(tiling.out.location)}/{page.key(tiling.out)}"
    )
    sys.exit(1 if summary.failed else 0)
