"""Judges a video file as the server would judge a camera that sent it."""

import math
import signal
from collections.abc import Iterator
from pathlib import Path

import av

from camrig.system.swank import containers
from camrig.system.swank.dispatch import ATTEMPTS
from camrig.system.swank.judge import Judgement, judge
from camrig.system.swank.messages import Chunk, Past, Verdict
from camrig.system.swank.routines import Apart, Failed, load
from camrig.system.swank.sampler import Sampler


def verdicts(path: Path, detector: str, interval: float) -> Iterator[tuple[float, float, Verdict]]:
    """Each chunk's start and end, in seconds from the first frame. Raises ValueError."""
    sampler, past = Sampler(path.name, interval), Past()
    zero, start, at = None, 0.0, 0.0
    try:
        with Apart("spawn") as apart:
            for codec, frame in containers.frames(str(path.absolute())):
                # Time starts over where a camera restarted, or where recordings were joined.
                if zero is None or (frame.key and frame.pts - zero < at):
                    zero = frame.pts - at
                at, spared = max(at, frame.pts - zero), sampler.spared
                if chunk := sampler.take(codec, frame, at):
                    verdict, past, _ = _judged(apart, chunk, past, detector)
                    sampler.hear(verdict)
                elif sampler.spared > spared:
                    verdict = Verdict()
                else:
                    continue
                end = sampler.chance_at
                if end > start or verdict.reported:
                    yield start, end, verdict
                start = end
    except av.FFmpegError as error:
        raise ValueError(f"it cannot be read as video: {error.strerror}") from error
    if not start:
        raise ValueError("it holds too little video to judge")


def _judged(apart: Apart, chunk: Chunk, past: Past, detector: str) -> Judgement:
    for _ in range(ATTEMPTS):
        try:
            return apart.call(_judge, chunk, past, detector)
        except Failed as error:
            problem = f"the detector failed {ATTEMPTS} times: {error}"
    return Judgement(Verdict(error=problem), past)


def _judge(chunk: Chunk, past: Past, detector: str) -> Judgement:
    routine = load(detector)
    signal.alarm(math.ceil(chunk.patience))
    return judge(chunk, past, routine)
