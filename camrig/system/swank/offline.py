"""Judges a video file as the server would judge a camera that sent it."""

import math
import signal
from collections.abc import Iterator
from pathlib import Path

import av

from camrig.system.swank import containers
from camrig.system.swank.dispatch import ATTEMPTS
from camrig.system.swank.judge import judge
from camrig.system.swank.messages import Chunk, Verdict
from camrig.system.swank.routines import Apart, Failed, load
from camrig.system.swank.sampler import Sampler


def verdicts(path: Path, detector: str, interval: float) -> Iterator[tuple[float, float, Verdict]]:
    """Each chunk's start and end, in seconds from the first frame. Raises ValueError."""
    sampler, memory = Sampler(path.name, interval), b""
    zero, start, end = None, 0.0, -math.inf
    try:
        with av.open(str(path.absolute())) as container, Apart("spawn") as apart:
            for codec, frame in containers.frames(container):
                zero = frame.pts if zero is None else zero
                end, spared = max(end, frame.pts - zero), sampler.spared
                if chunk := sampler.take(codec, frame, end):
                    chunk.memory = memory
                    verdict = _judged(apart, chunk, detector)
                    memory = verdict.memory
                    if verdict.threat:
                        sampler.stir()
                elif sampler.spared > spared:
                    verdict = Verdict(memory)
                else:
                    continue
                if end > start or verdict.reported:
                    yield start, end, verdict
                start = end
    except av.FFmpegError as error:
        raise ValueError(f"it cannot be read as video: {error.strerror}") from error
    if not start:
        raise ValueError("it holds too little video to judge")


def _judged(apart: Apart, chunk: Chunk, detector: str) -> Verdict:
    for _ in range(ATTEMPTS):
        try:
            return apart.call(_judge, chunk, detector)
        except Failed as error:
            problem = f"the detector failed {ATTEMPTS} times: {error}"
    return Verdict(chunk.memory, error=problem)


def _judge(chunk: Chunk, detector: str) -> Verdict:
    routine = load(detector)
    signal.alarm(math.ceil(chunk.patience))
    return judge(chunk, routine)[0]
