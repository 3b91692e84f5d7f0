"""The options that every `serve` command takes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from camrig.system.service.address import parse_address

Command = TypeVar("Command", bound=Callable[..., Any])


def listen_option(port: int, help: str) -> Callable[[Command], Command]:
    """`--listen`, an `Address`, on loopback unless the user says otherwise."""
    return click.option(
        "--listen",
        type=parse_address,
        default=f"127.0.0.1:{port}",
        show_default=True,
        metavar="HOST:PORT",
        help=help,
    )


def data_option(default: str, help: str) -> Callable[[Command], Command]:
    """`--data`, the `Path` of a directory that need not exist yet."""
    return click.option(
        "--data",
        type=click.Path(file_okay=False, path_type=Path),
        default=default,
        show_default=True,
        metavar="DIR",
        help=help,
    )
