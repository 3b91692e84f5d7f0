"""The `camrig` command. Each subcommand sits with its package."""

import click

from camrig.lazy import LazyGroup


@click.group(cls=LazyGroup, lazy={"system": "camrig.system.cli:system"})
def main() -> None:
    """Test video software against emulated cameras, networks and faults."""
