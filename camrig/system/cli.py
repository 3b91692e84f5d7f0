"""`camrig system`: the reference system's programs."""

import click

from camrig.lazy import LazyGroup

COMMANDS = {
    "swank": "camrig.system.swank.cli:swank",
    "streams": "camrig.system.streams.cli:streams",
    "queue": "camrig.system.polyphony.cli:queue",
    "worker": "camrig.system.polyphony.cli:worker",
    "tile": "camrig.system.polyphony.cli:tile",
    "locations": "camrig.system.locations.cli:locations",
}


@click.group(cls=LazyGroup, lazy=COMMANDS)
def system() -> None:
    """Run the reference surveillance system, inside a rig or out."""
