"""Options and output that the commands share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from camrig.emulator.client import Client

rig_option = click.option(
    "--rig", envvar="CAMRIG_RIG", metavar="NAME", help="Which rig, when several are up."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def find_rig(name: str | None) -> "Client":
    from camrig.emulator.client import Client

    return Client.find(name)


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_table(rows: Sequence[Mapping[str, object]], as_json: bool = False) -> None:
    """Plain columns, which are never wrapped or cut, so that they can be piped."""
    if as_json:
        print_json(rows)
    elif rows:
        lines = [[key.upper() for key in rows[0]], *([*map(str, row.values())] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        click.echo("\n".join(text))


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number} {noun}{plural * (number != 1)}"
