"""The command that records a cable."""

import click

from camrig.emulator.terminal import counted, find_rig, rig_option
from camrig.errors import UsageError


@click.command()
@click.argument("names", metavar="NODE | ZONE ZONE", nargs=-1, required=True)
@click.option("-w", "--write", "path", metavar="FILE", required=True, help="`-` is the output.")
@click.option("-c", "--count", type=click.IntRange(1), help="Stop after this many frames.")
@click.option("--for", "duration", metavar="D", help="Stop after this long.")
@rig_option
def capture(
    names: tuple[str, ...], path: str, count: int | None, duration: str | None, rig: str | None
) -> None:
    """Write the frames on a node's cable, or a link between two zones, as pcap, until Ctrl-C."""
    import math
    import signal
    import threading
    import time

    from camrig import units
    from camrig.emulator.capture import Capture

    try:
        seconds = units.parse_duration(duration) if duration else math.inf
    except ValueError as error:
        raise UsageError(str(error)) from None
    client, interrupted = find_rig(rig), threading.Event()
    recording = Capture(client, list(names))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    end, next_look = time.monotonic() + seconds, 0.0

    def stopped() -> bool:
        nonlocal next_look
        if (now := time.monotonic()) > next_look:
            next_look = now + 0.5
            if not client.alive():
                return True
        return interrupted.is_set() or now > end

    try:
        output = click.open_file(path, "wb")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    with output:
        if output.isatty():
            raise UsageError(
                "pcap is not for a terminal: add `| wireshark -k -i -`, or name a file"
            )
        click.echo(f"capturing on {' - '.join(names)}", err=True)
        recording.write(output, stopped, count)  # type: ignore[arg-type]
    missed = f"; {recording.missed} came too fast and were missed" if recording.missed else ""
    click.echo(f"wrote {counted(recording.written, 'frame')}{missed}", err=True)
