"""Keeps the chunks that killed every detector that tried them, for whoever maintains it."""

import logging
from pathlib import Path

from camrig.system.swank.messages import Chunk

log = logging.getLogger(__name__)

KEPT = 50


def set_aside(chunk: Chunk, data: Path) -> None:
    """As a file that FFmpeg plays. The oldest make room."""
    directory = data / "set-aside"
    path = directory / f"{chunk.time:.0f}-{chunk.id}.{chunk.codec}"
    try:
        directory.mkdir(exist_ok=True)
        path.write_bytes(b"".join(chunk.frames))
        for old in sorted(directory.iterdir())[:-KEPT]:
            old.unlink(missing_ok=True)
    except OSError as error:
        log.warning("set aside a chunk of %s, but cannot keep it: %s", chunk.camera, error)
    else:
        log.warning("set aside a chunk of %s: %s", chunk.camera, path)
