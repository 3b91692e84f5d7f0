"""One camera as the reader knows it, across all its connections."""

import logging
import time
from collections.abc import Callable

from camrig.system.service.backoff import Backoff
from camrig.system.streams.writer import Writer
from camrig.system.swank import sources
from camrig.system.swank.cameras import Camera
from camrig.system.swank.frames import Codec, Frame
from camrig.system.swank.messages import Chunk, Health, State, Verdict
from camrig.system.swank.passwords import Refused
from camrig.system.swank.recording import Recording
from camrig.system.swank.sampler import Sampler
from camrig.system.swank.sink import READ_EVERY, describe

log = logging.getLogger(__name__)

FROZEN_AFTER = 6.0  # seconds of identical pixels; a live sensor's noise never repeats
_NO_PICTURE = 70.0  # seconds of frames without a key frame; the longest GOPs last a minute


class Watch:
    def __init__(
        self,
        camera: Camera,
        sampler: Sampler,
        submit: Callable[["Watch", Chunk], None],
        writer: Writer | None,
    ) -> None:
        self.camera = camera
        self.health = Health(camera.name)
        self.sparse = sampler.interval >= READ_EVERY
        self.barred_until = 0.0  # after a chunk that killed detectors
        self.bar = Backoff(first=4, cap=60, steady=120)
        self._sampler, self._submit, self._writer = sampler, submit, writer
        self.recording: Recording | None = None
        self._retry = Backoff(first=0.25, cap=1.5, steady=10)
        self._retry_login = Backoff(first=5, cap=300, steady=10)
        self._taken_at = self._key_at = 0.0
        self._fingerprint, self._changed_at = 0, 0.0
        self._gaps = 0  # chunks shed or spared, and connections lost, at the last verdict

    async def read(self) -> float:
        """Read one connection to its end. Returns the seconds to wait before the next."""
        began = self._key_at = self._taken_at = time.monotonic()
        self._sampler.interrupt()
        self.recording = Recording(self._writer, self.camera.name) if self._writer else None
        retry = self._retry
        try:
            await sources.READ[self.camera.scheme](self.camera, self)
        except Exception as error:  # whatever one camera provokes must not cost the others
            self.health.failures += 1
            self._become("lost", "lost camera %s: %s", describe(error))
            retry = self._retry_login if isinstance(error, Refused) else retry
        return retry.after(self._taken_at - began)

    def take(self, codec: Codec, frames: list[Frame]) -> None:
        now = time.monotonic()
        # They came one by one since the last read, unless the camera was silent meanwhile.
        step = min(now - self._taken_at, 2 * READ_EVERY) / len(frames)
        self._taken_at = now
        for place, frame in enumerate(frames, 1 - len(frames)):
            if frame.key:
                self._key_at = now
            if chunk := self._sampler.take(codec, frame, now + place * step):
                chunk.time = time.time()  # the estimate may fall before the picture was taken
                self._submit(self, chunk)
        self.health.spared = self._sampler.spared
        if self._key_at == now and self.health.state in ("connecting", "lost"):
            self._recover()
        elif now - self._key_at > _NO_PICTURE:
            raise ValueError(f"it sent no key frame for {_NO_PICTURE:.0f} s")

    def settle(self, chunk: Chunk, verdict: Verdict) -> None:
        self.health.judged += 1
        self._sampler.hear(verdict)
        if verdict.fingerprint == self._fingerprint and self.health.state != "frozen":
            self._sampler.suspect_freeze()
        # A picture that went unseen may have differed, as in a video that loops.
        gaps = self.health.shed + self.health.spared + self.health.failures
        unsure = gaps != self._gaps and self.health.state != "frozen"
        self._gaps = gaps
        if verdict.fingerprint != self._fingerprint or unsure:
            self._fingerprint, self._changed_at = verdict.fingerprint, chunk.time
        if self.health.state == "lost":
            return
        if verdict.error:
            self._become("undecodable", "cannot decode camera %s: %s", verdict.error)
        elif chunk.time - self._changed_at >= FROZEN_AFTER:
            self._become("frozen", "camera %s is frozen: %s", "its picture does not change at all")
        else:
            self._recover()

    def _become(self, state: State, message: str, problem: str) -> None:
        if self.health.state != state:
            log.warning(message, self.camera.name, problem)
        self.health.state, self.health.problem = state, problem

    def _recover(self) -> None:
        if self.health.state not in ("connecting", "watched"):
            log.info("camera %s is back", self.camera.name)
        self.health.state = "watched"
