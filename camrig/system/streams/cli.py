"""`camrig system streams`."""

import click


@click.group()
def streams() -> None:
    """Keep every camera's past, and read it back by time."""
