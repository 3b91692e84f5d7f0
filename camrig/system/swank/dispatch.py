"""Hands chunks to detectors, and keeps each one until its result is known to have arrived."""

import asyncio
import logging
import os
import signal
import socket
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

import msgspec

from camrig.system.service.frames import Deframer
from camrig.system.swank.aside import set_aside
from camrig.system.swank.backlog import Backlog
from camrig.system.swank.messages import MAX_MESSAGE, Chunk, Status, Verdict, frame
from camrig.system.swank.settings import Settings
from camrig.system.swank.shedding import Shedder, free_memory
from camrig.system.swank.watch import Watch

log = logging.getLogger(__name__)

RECEIPT_TIMEOUT = 2.0
ATTEMPTS = 3
RETRY_DELAY = 0.2  # so that one fault that kills every detector does not use up the attempts
DEPTH = 48  # chunks sent ahead, so that a detector does not sit idle while the reader is busy
_DEPTH_BYTES = 2 << 20
_COLLECT_EVERY = 0.025  # seconds; waking for each verdict would cost more than reading its camera
_BEHIND_FOR = 4  # seconds in a row in which the backlog overflowed, before load is shed
_MAX_UNCONFIRMED = 2000
_verdict = msgspec.msgpack.Decoder(Verdict).decode


@dataclass
class _Job:
    chunk: Chunk
    kills: int = 0  # detectors that failed on it
    losses: int = 0  # records that got no receipt


@dataclass(eq=False)
class _Detector:
    pid: int
    line: asyncio.StreamWriter
    jobs: deque[_Job] = field(default_factory=deque)
    since: float = 0  # when it took up the first of its jobs
    hung: bool = False

    def has_room(self) -> bool:
        ahead = self.line.transport.get_write_buffer_size()
        return len(self.jobs) < DEPTH and ahead < _DEPTH_BYTES


class Dispatcher:
    """Detectors announce themselves on `offers`."""

    def __init__(self, tasks: asyncio.TaskGroup, offers: socket.socket, settings: Settings) -> None:
        self._tasks, self._settings = tasks, settings
        self._loop = asyncio.get_running_loop()
        self._watches: dict[str, Watch] = {}
        self._backlog, self._shedder = Backlog(), Shedder()
        self._returned: deque[_Job] = deque()
        self._detectors: list[_Detector] = []
        self._unconfirmed: set[str] = set()
        self._overflowed = False
        self._behind = self._failures = 0
        self._loop.add_reader(offers.fileno(), self._take_offer, offers)
        self._loop.call_later(1, self._inspect)

    def submit(self, watch: Watch, chunk: Chunk) -> None:
        self._watches[chunk.camera] = watch
        if time.monotonic() < watch.barred_until or not self._shedder.admit(chunk.camera):
            watch.health.shed += 1
        elif not self._backlog.add(chunk):
            watch.health.shed += 1
            self._overflowed = True
        self._hand_out()

    def confirm(self, sighting: str) -> None:
        self._unconfirmed.discard(sighting)

    def status(self) -> Status:
        waiting = len(self._backlog) + len(self._returned)
        return Status(waiting, len(self._detectors), self._failures, self._shedder.share)

    def _inspect(self) -> None:
        self._loop.call_later(1, self._inspect)
        # A burst, as when all cameras connect at once, passes without help.
        self._behind = self._behind + 1 if self._overflowed and self._detectors else 0
        pressure = "detectors are behind" if self._behind >= _BEHIND_FOR else None
        if (free := free_memory()) < self._settings.min_free_memory:
            pressure = f"only {free / 1e6:.0f} MB of memory is free"
        self._shedder.adjust(pressure)
        self._overflowed = False
        for detector in self._detectors:
            jobs = detector.jobs
            if jobs and time.monotonic() - detector.since > jobs[0].chunk.patience:
                detector.hung = True
                detector.line.transport.abort()

    def _take_offer(self, offers: socket.socket) -> None:
        pid, fds, _, _ = socket.recv_fds(offers, 32, 1)
        for fd in fds:
            self._tasks.create_task(self._employ(int(pid), socket.socket(fileno=fd)))

    def _hand_out(self) -> None:
        while self._returned or self._backlog:
            able = [one for one in self._detectors if not one.line.is_closing() and one.has_room()]
            if not able:
                return
            detector = min(able, key=lambda one: len(one.jobs))
            job = self._returned.popleft() if self._returned else _Job(self._backlog.pop())
            # Noted now, because the receipt can overtake the verdict.
            self._unconfirmed.add(job.chunk.id)
            if not detector.jobs:
                detector.since = time.monotonic()
            detector.jobs.append(job)
            detector.line.write(frame(job.chunk))

    async def _employ(self, pid: int, sock: socket.socket) -> None:
        """Keep one detector in work for as long as it lives."""
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _DEPTH_BYTES)
        answers, line = await asyncio.open_unix_connection(sock=sock, limit=1 << 20)
        detector, deframer = _Detector(pid, line), Deframer(MAX_MESSAGE)
        transport = cast(asyncio.Transport, line.transport)
        self._detectors.append(detector)
        self._hand_out()
        try:
            while data := await answers.read(1 << 20):
                for verdict in map(_verdict, deframer.feed(data)):
                    self._settle(detector.jobs.popleft(), verdict)
                    detector.since = time.monotonic()
                self._hand_out()
                transport.pause_reading()
                await asyncio.sleep(_COLLECT_EVERY)
                transport.resume_reading()
        except (ValueError, IndexError):  # it wrote something that is no verdict, or one too many
            detector.hung = True
        except OSError:
            pass
        self._dismiss(detector)

    def _dismiss(self, detector: _Detector) -> None:
        self._detectors.remove(detector)
        self._failures += 1
        detector.line.close()
        if detector.hung:
            with suppress(ProcessLookupError):
                os.kill(detector.pid, signal.SIGKILL)
        if detector.jobs:
            job = detector.jobs.popleft()
            job.kills += 1
            self._retry(job, "its detector " + ("stopped answering" if detector.hung else "died"))
        self._returned.extend(detector.jobs)  # these were never looked at
        self._hand_out()

    def _settle(self, job: _Job, verdict: Verdict) -> None:
        if not job.losses:
            self._watches[job.chunk.camera].settle(job.chunk, verdict)
        if verdict.reported and len(self._unconfirmed) < _MAX_UNCONFIRMED:
            job.chunk.past = verdict.past
            self._loop.call_later(RECEIPT_TIMEOUT, self._check_receipt, job)
        else:
            self.confirm(job.chunk.id)

    def _check_receipt(self, job: _Job) -> None:
        if job.chunk.id in self._unconfirmed:
            job.losses += 1
            self._retry(job, "its record was lost")

    def _retry(self, job: _Job, reason: str) -> None:
        self._unconfirmed.discard(job.chunk.id)
        watch = self._watches[job.chunk.camera]
        if job.kills >= ATTEMPTS:
            # The camera's next chunks are likely to be as deadly, and would starve the others.
            now = time.monotonic()
            watch.barred_until = now + watch.bar.after(now - watch.barred_until)
            watch.health.set_aside += 1
            self._loop.run_in_executor(None, set_aside, job.chunk, self._settings.data)
        elif job.losses > ATTEMPTS:
            watch.health.shed += 1
            log.warning("giving up on a chunk of %s: %s", job.chunk.camera, reason)
        else:
            log.warning("judging a chunk of %s again: %s", job.chunk.camera, reason)
            self._loop.call_later(RETRY_DELAY, self._requeue, job)

    def _requeue(self, job: _Job) -> None:
        self._returned.append(job)
        self._hand_out()
