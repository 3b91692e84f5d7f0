"""Commands on a live rig."""

import sys

import click

from camrig.emulator.terminal import (
    counted,
    find_rig,
    json_option,
    print_json,
    print_table,
    rig_option,
)
from camrig.errors import UsageError


@click.command()
@rig_option
def down(rig: str | None) -> None:
    """Stop a rig's processes and take it down."""
    client = find_rig(rig)
    client.down()
    click.echo(f"{client.path.stem} is down")


@click.command()
@rig_option
@json_option
def status(rig: str | None, as_json: bool) -> None:
    """Show a rig's cameras, processes and faults."""
    from camrig.emulator.protocol import GetStatus, Status

    now: Status = find_rig(rig).call(GetStatus(), Status)
    if as_json:
        print_json(now)
        return
    click.echo(
        f"{now.name}: up {now.uptime:.0f} s; {counted(now.zones, 'zone')}, "
        f"{counted(now.hosts, 'host')}, {counted(now.cameras, 'camera')} ({now.watched} watched)\n"
        f"run: {now.directory}"
    )
    print_table(
        [
            {
                "process": process.name,
                "state": process.state,
                "restarts": process.restarts,
                "cpu": f"{process.cpu:.1f} s",
                "memory": f"{process.memory / 1e6:.0f} MB",
            }
            for process in now.processes
        ]
    )
    for fault in now.faults:
        lasting = "until healed" if fault.remaining is None else f"for {fault.remaining:.1f} s more"
        click.echo(f"fault {fault.id}: {fault.label}, {lasting}")


@click.command()
@click.argument("target", metavar="HOST/PROCESS")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the rig goes down.")
@rig_option
def logs(target: str, follow: bool, rig: str | None) -> None:
    """Print a process's output. With several, each line says whose it is."""
    import time
    from pathlib import Path

    from camrig.emulator.protocol import Boot, Describe
    from camrig.emulator.record import log_path
    from camrig.emulator.targets import Targets

    client = find_rig(rig)
    boot: Boot = client.call(Describe(), Boot)
    offsets = dict.fromkeys(Targets.of(boot.plan).processes([target]), 0)
    output = sys.stdout.buffer
    while True:
        more = follow and client.alive()
        for name, offset in offsets.items():
            if (path := log_path(Path(boot.directory), name)).exists():
                prefix = f"{name}: ".encode() if len(offsets) > 1 else b""
                with open(path, "rb") as log:
                    log.seek(offset)
                    for line in log:
                        output.write(prefix + line.rstrip(b"\n") + b"\n" if prefix else line)
                    offsets[name] = log.tell()
        output.flush()
        if not more:
            return
        time.sleep(0.1)


@click.command("exec")
@click.argument("node")
@click.argument("command", nargs=-1, required=True)
@rig_option
def exec_(node: str, command: tuple[str, ...], rig: str | None) -> None:
    """Run a command in a node: camrig exec NODE -- CMD..."""
    from camrig.emulator.enter import execute

    execute(find_rig(rig), node, list(command))


@click.command()
@click.argument("destination", metavar="NODE:PORT")
@click.argument("local_port", type=click.IntRange(0, 65535), default=0)
@rig_option
def forward(destination: str, local_port: int, rig: str | None) -> None:
    """Reach a node's TCP port from this machine's 127.0.0.1, until Ctrl-C."""
    import socket
    import threading
    import time
    from contextlib import suppress

    from camrig.emulator.forward import Forwarder
    from camrig.emulator.protocol import Boot, Describe

    node, _, port = destination.rpartition(":")
    if not (node and port.isdecimal() and 0 < int(port) < 65536):
        raise UsageError(f'"{destination}" is not NODE:PORT, as in gate-1:80')
    client = find_rig(rig)
    client.open_socket(node).close()
    own = next(it.address for it in client.call(Describe(), Boot).plan.nodes if it.name == node)

    def connect() -> socket.socket:
        for address in ("127.0.0.1", own):  # a server may listen on only one of them
            sock = client.open_socket(node)
            if not sock.connect_ex((address, int(port))):
                return sock
            sock.close()
        click.echo(f"nothing accepts connections at {destination}", err=True)
        raise ConnectionRefusedError

    try:
        server = Forwarder(connect, local_port)
    except OSError as error:
        raise UsageError(f"cannot listen on port {local_port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    click.echo(f"127.0.0.1:{server.server_address[1]} -> {destination}")
    with suppress(KeyboardInterrupt):
        while client.alive():
            time.sleep(0.5)
