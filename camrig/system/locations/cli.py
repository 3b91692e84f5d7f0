"""`camrig system locations`."""

import click


@click.group()
def locations() -> None:
    """The zoned location database."""
