"""Chooses which of a camera's pictures are worth decoding."""

import math
import secrets
import zlib

from camrig.system.swank.frames import Codec, Frame, coded_size
from camrig.system.swank.messages import Chunk, Verdict
from camrig.system.swank.stillness import WINDOW, Stillness

MAX_RUN_BYTES, MAX_RUN_FRAMES = 8 << 20, 750  # of a key frame and those that follow it
LOOK_ANYWAY = 12  # intervals, in each of which a picture is judged whatever the sizes say
_SAME_SIZE = 400  # bytes by which two equal key frames may differ, packed as they are


class Sampler:
    """At most `interval` seconds pass between chunks, unless frame sizes show that nothing moved.

    A chunk is a key frame alone where those come often enough, and else a key frame with the
    frames since. In a calm scene it is held back until the frames after it have had their say.
    """

    def __init__(self, camera: str, interval: float, max_bytes: int = MAX_RUN_BYTES) -> None:
        self._camera, self.interval, self._max_bytes = camera, interval, max_bytes
        self._window = min(WINDOW, interval / 2)
        self._run: list[Frame] = []  # since the last key frame; empty if too long to keep
        self._run_bytes = self._key_size = self._key_change = 0
        self._key_at = -math.inf
        self._key_gap, self._key_frames = math.inf, 0  # from one key frame to the next
        self._gop = math.inf, 0  # the same, of the last GOP alone
        self._sizes: list[int] = []  # of the P-frames since the last chance to look
        self._sized = 0  # frames of the run that are accounted for there
        self._stillness = Stillness()
        self._held: list[Frame] = []
        self._reported = False
        self._round = math.nan
        self._phase = zlib.crc32(camera.encode(errors="replace")) / 2**32  # so cameras take turns
        self.chance_at = -math.inf  # of the last picture that was judged, held or spared
        self.spared = 0  # pictures that sizes made it needless to decode

    def hear(self, verdict: Verdict) -> None:
        self._reported = verdict.reported
        if verdict.threat or verdict.error:
            self._stillness.forget()

    def suspect_freeze(self) -> None:
        """P-frames cannot tell a frozen scene from a calm one, so the next picture is judged."""
        if self._key_change <= _SAME_SIZE:
            self._round = math.nan

    def interrupt(self) -> None:
        """The next frame does not follow from the last."""
        self._run, self._held, self._sizes = [], [], []
        self.chance_at = self._key_at = -math.inf
        self._stillness.forget()

    def take(self, codec: Codec, frame: Frame, at: float) -> Chunk | None:
        if frame.key:
            self._begin_run(frame, at)
            next_too_late = at + self._key_gap - self.chance_at > self.interval
            return self._chance(codec, at) if next_too_late else None
        if not (run := self._run):
            return None
        run.append(frame)
        self._run_bytes += len(frame.raw)
        if self._run_bytes > self._max_bytes or len(run) > MAX_RUN_FRAMES:
            self.interrupt()
        elif self._held:
            if self._stillness.moves(coded_size(frame)):
                return self._chunk(codec, self._held)
            if at - self.chance_at >= self._window:
                self._held = []
                self.spared += 1
        # A key frame that the network has only delayed is worth waiting for.
        elif at - self.chance_at >= self.interval and (
            self._key_gap >= self.interval or len(run) > self._key_frames
        ):
            return self._chance(codec, at)
        return None

    def _begin_run(self, key: Frame, at: float) -> None:
        self._note_sizes()
        # The longer of the last two, since a camera cuts a GOP short for each new client.
        gop = at - self._key_at, len(self._run)
        (self._key_gap, self._key_frames), self._gop = max(gop, self._gop), gop
        self._key_at, self._run = at, [key]
        self._key_change = abs(len(key.raw) - self._key_size)
        self._key_size = self._run_bytes = len(key.raw)
        self._sized = 2  # the first P-frame is always larger, since it refines the key frame

    def _note_sizes(self) -> None:
        self._sizes += map(coded_size, self._run[self._sized :])
        del self._sizes[:-MAX_RUN_FRAMES]
        self._sized = max(self._sized, len(self._run))

    def _chance(self, codec: Codec, at: float) -> Chunk | None:
        self._note_sizes()
        span = at - self.chance_at
        calm = self._stillness.was_calm(self._sizes, span, self._key_size, self._window)
        earlier, self._round = self._round, (at / LOOK_ANYWAY / self.interval + self._phase) // 1
        self.chance_at, self._sizes = at, []
        if calm and self._round == earlier and not self._held:
            self._held = self._run.copy()
            return None
        return self._chunk(codec, self._run)

    def _chunk(self, codec: Codec, frames: list[Frame]) -> Chunk:
        self._held = []
        data = [frame.data for frame in frames]
        return Chunk(
            secrets.token_hex(8), self._camera, self.chance_at, codec, data, self._reported
        )
