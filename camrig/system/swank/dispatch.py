"""Hands chunks to detectors, and keeps each one until its result is known to have arrived."""

import asyncio
import logging
import os
import signal
import socket
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from camrig.system.swank.backlog import Backlog
from camrig.system.swank.messages import LENGTH, Chunk, Verdict, frame

log = logging.getLogger(__name__)

HUNG = 5.0  # seconds for one chunk, which takes milliseconds
RECEIPT_TIMEOUT = 2.0
RETRY_DELAY = 0.2  # so that one fault that kills every detector does not use up both attempts
DEPTH = 4  # chunks sent ahead, so that a detector does not sit idle while the reader is busy
_SHED_LOG_EVERY = 10.0


@dataclass
class _Job:
    chunk: Chunk
    retried: bool = False


class Dispatcher:
    """Detectors announce themselves on `offers`; the web process names records on `receipts`."""

    def __init__(
        self, tasks: asyncio.TaskGroup, offers: socket.socket, receipts: socket.socket
    ) -> None:
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._backlog = Backlog()
        self._returned: deque[_Job] = deque()
        self._lines: dict[asyncio.StreamWriter, deque[_Job]] = {}
        self._deadlines: dict[asyncio.StreamWriter, asyncio.Timeout] = {}
        self._unconfirmed: set[str] = set()
        self._histories: dict[str, bytes] = {}
        self._undecodable: set[str] = set()
        self._shed = 0
        self._loop.add_reader(offers.fileno(), self._take_offer, offers)
        self._loop.add_reader(receipts.fileno(), self._take_receipt, receipts)

    def submit(self, chunk: Chunk) -> None:
        if not self._backlog.add(chunk):
            if not self._shed:
                self._loop.call_later(_SHED_LOG_EVERY, self._log_shed)
            self._shed += 1
        self._hand_out()

    def _log_shed(self) -> None:
        log.warning("detectors are behind: shed %d chunks in %.0f s", self._shed, _SHED_LOG_EVERY)
        self._shed = 0

    def _take_offer(self, offers: socket.socket) -> None:
        pid, fds, _, _ = socket.recv_fds(offers, 32, 1)
        for fd in fds:
            self._tasks.create_task(self._employ(int(pid), socket.socket(fileno=fd)))

    def _take_receipt(self, receipts: socket.socket) -> None:
        self._unconfirmed.discard(receipts.recv(64).decode())

    def _hand_out(self) -> None:
        while self._lines and (self._returned or self._backlog):
            line, jobs = min(self._lines.items(), key=lambda item: len(item[1]))
            if len(jobs) >= DEPTH:
                return
            if line.is_closing():
                del self._lines[line]
                continue
            if self._returned:
                job = self._returned.popleft()
            else:
                job = _Job(self._backlog.pop())
                job.chunk.history = self._histories.get(job.chunk.camera, b"")
            # Noted now, because the receipt can overtake the verdict.
            self._unconfirmed.add(job.chunk.id)
            jobs.append(job)
            line.write(frame(job.chunk))
            if len(jobs) == 1 and not self._deadlines[line].expired():
                self._deadlines[line].reschedule(self._loop.time() + HUNG)

    async def _employ(self, pid: int, sock: socket.socket) -> None:
        """Keep one detector in work for as long as it lives."""
        answers, line = await asyncio.open_unix_connection(sock=sock)
        jobs: deque[_Job] = deque()
        try:
            async with asyncio.timeout(None) as deadline:
                self._lines[line], self._deadlines[line] = jobs, deadline
                while True:
                    self._hand_out()
                    (size,) = LENGTH.unpack(await answers.readexactly(LENGTH.size))
                    verdict = msgspec.msgpack.decode(await answers.readexactly(size), type=Verdict)
                    self._settle(jobs.popleft(), verdict)
                    deadline.reschedule(self._loop.time() + HUNG if jobs else None)
        except (TimeoutError, msgspec.DecodeError):
            reason = "its detector stopped answering"
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        except (OSError, EOFError):
            reason = "its detector died"
        self._lines.pop(line, None)
        del self._deadlines[line]
        line.close()
        if jobs:
            self._retry(jobs.popleft(), reason)
        self._returned.extend(jobs)  # these were never looked at
        self._hand_out()

    def _settle(self, job: _Job, verdict: Verdict) -> None:
        camera = job.chunk.camera
        if self._histories.get(camera, b"") == job.chunk.history:  # else another chunk got in first
            self._histories[camera] = verdict.history
        if not verdict.error:
            self._undecodable.discard(camera)
        elif camera not in self._undecodable:
            self._undecodable.add(camera)
            log.warning("cannot decode camera %s: %s", camera, verdict.error)
        if verdict.reported:
            self._loop.call_later(RECEIPT_TIMEOUT, self._check_receipt, job)
        else:
            self._unconfirmed.discard(job.chunk.id)

    def _check_receipt(self, job: _Job) -> None:
        if job.chunk.id in self._unconfirmed:
            self._retry(job, "its record was lost")

    def _retry(self, job: _Job, reason: str) -> None:
        self._unconfirmed.discard(job.chunk.id)
        if job.retried:
            log.warning("giving up on a chunk of %s: %s", job.chunk.camera, reason)
            return
        log.warning("judging a chunk of %s again: %s", job.chunk.camera, reason)
        job.retried = True
        self._loop.call_later(RETRY_DELAY, self._requeue, job)

    def _requeue(self, job: _Job) -> None:
        self._returned.append(job)
        self._hand_out()
