"""The chunks that wait for a detector."""

from collections import OrderedDict

from camrig.system.swank.messages import Chunk

MAX_BYTES = 128 << 20  # a thousand key frames of a 1 Mbit/s camera


class Backlog:
    """Cameras take turns, and each has one place: a newer chunk replaces the one waiting there."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._waiting: OrderedDict[str, Chunk] = OrderedDict()
        self._room = max_bytes

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, chunk: Chunk) -> bool:
        """False when a chunk had to be shed: the camera's earlier one or, for room, this one."""
        earlier = self._waiting.get(chunk.camera)
        growth = chunk.size - (earlier.size if earlier else 0)
        if growth > self._room:
            return False
        self._room -= growth
        self._waiting[chunk.camera] = chunk
        return earlier is None

    def pop(self) -> Chunk:
        _, chunk = self._waiting.popitem(last=False)
        self._room += chunk.size
        return chunk
