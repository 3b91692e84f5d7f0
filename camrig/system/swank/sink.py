"""What a connection to a camera, of either kind, hands its frames to."""

import os
from typing import Protocol

from camrig.system.swank.frames import Codec, Frame
from camrig.system.swank.recording import Recording

READ_EVERY = 1.0  # seconds; the longest that frames wait before a sink gets them
SILENCE = 4.0  # seconds without a byte, after which a camera counts as gone


class Sink(Protocol):
    recording: Recording | None
    sparse: bool  # of pictures that decode by themselves, one from each read will do

    def take(self, codec: Codec, frames: list[Frame]) -> None: ...


def describe(error: Exception) -> str:
    """Why a connection failed, in words for its operator."""
    if isinstance(error, OSError) and (error.errno or 0) > 0:  # asyncio rewords some of these
        return os.strerror(error.errno or 0)
    return getattr(error, "strerror", None) or str(error) or "it did not answer in time"
