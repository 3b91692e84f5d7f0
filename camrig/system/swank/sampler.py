"""Chooses which of a camera's pictures are worth decoding."""

import math
import secrets
from collections import deque

from camrig.system.swank.frames import Codec, Frame, coded_size
from camrig.system.swank.messages import Chunk

MAX_RUN_BYTES, MAX_RUN_FRAMES = 8 << 20, 750  # of a key frame and those that follow it
LOOK_ANYWAY = 8  # intervals, after which a picture is judged whatever the sizes say
_MARGIN = 3  # bytes a frame; a walking figure of 6x16 pixels adds 7 to 20
_EMPTY = 100  # P-frames this many times smaller than key frames hold no noise to hide a figure in
_STEADY = 3  # spans that must agree before sizes are trusted


class Sampler:
    """At most `interval` seconds pass between chunks, unless frame sizes show that nothing moved.

    A chunk is a key frame alone where those come often enough, and else a key frame with the
    frames since.
    """

    def __init__(self, camera: str, interval: float, max_bytes: int = MAX_RUN_BYTES) -> None:
        self._camera, self._interval, self._max_bytes = camera, interval, max_bytes
        self._run: list[bytes] = []  # since the last key frame; empty if too long to keep
        self._run_bytes = self._key_size = 0
        self._key_at = self._chance_at = self._looked_at = -math.inf
        self._key_gap, self._key_frames = math.inf, 0  # from one key frame to the next
        self._span_bytes = self._span_frames = 0  # of the P-frames since the last chance to look
        self._means: deque[float] = deque(maxlen=2 * _STEADY)
        self.spared = 0  # pictures that their sizes made it needless to decode

    def due(self, at: float) -> bool:
        """Would a key frame at this time be a chance to look?"""
        return at + self._key_gap - self._chance_at > self._interval

    def stir(self) -> None:
        """Something was seen, so the recent sizes are not those of an empty scene."""
        self._means.clear()

    def interrupt(self) -> None:
        """The next frame does not follow from the last."""
        self._run = []
        self._chance_at = -math.inf
        self.stir()

    def take(self, codec: Codec, frame: Frame, at: float) -> Chunk | None:
        data, key = frame.data, frame.key
        if key:
            self._key_gap, self._key_frames = at - self._key_at, len(self._run)
            self._key_at, self._run = at, [data]
            self._key_size = self._run_bytes = coded_size(data)
            if not self.due(at):
                return None
        else:
            run = self._run
            if not run:
                return None
            run.append(data)
            self._run_bytes += len(data)
            self._span_bytes += coded_size(data)
            self._span_frames += 1
            if self._run_bytes > self._max_bytes or len(run) > MAX_RUN_FRAMES:
                self.interrupt()
                return None
            # A key frame that the network has only delayed is worth waiting for.
            if at - self._chance_at < self._interval or (
                self._key_gap < self._interval and len(run) <= self._key_frames
            ):
                return None
        self._chance_at = at
        if self._still() and at - self._looked_at < LOOK_ANYWAY * self._interval:
            self.spared += 1
            return None
        self._looked_at = at
        return Chunk(secrets.token_hex(8), self._camera, at, codec, self._run.copy())

    def _still(self) -> bool:
        """Were the P-frames since the last chance nearly empty, and just as they have been?"""
        if not self._span_frames:
            return False
        mean = self._span_bytes / self._span_frames
        self._span_bytes = self._span_frames = 0
        agreeing = sum(abs(mean - earlier) <= _MARGIN for earlier in self._means)
        self._means.append(mean)
        lowest = mean <= min(self._means) + 1.5 * _MARGIN
        return agreeing >= _STEADY and lowest and mean * _EMPTY <= self._key_size
