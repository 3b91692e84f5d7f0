"""`camrig system queue`, `worker` and `tile`."""

from camrig.system.polyphony.cli.queue_command import queue
from camrig.system.polyphony.cli.tile_command import tile
from camrig.system.polyphony.cli.worker_command import worker

__all__ = ["queue", "tile", "worker"]
