"""`camrig system`: the reference system's programs."""

import click

from camrig.lazy import LazyGroup


@click.group(cls=LazyGroup, lazy={"swank": "camrig.system.swank.cli:swank"})
def system() -> None:
    """Run the reference surveillance system, inside a rig or out."""
