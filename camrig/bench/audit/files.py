"""Which files are recordings, and which camera a file's path says that it holds."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePath

from camrig.emulator.events import NodeEntry

SUFFIXES = {
    *(".mp4", ".m4v", ".m4s", ".mov", ".mkv", ".ts", ".m2ts", ".mts", ".avi", ".flv"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".jpg", ".jpeg"),
}
_RESOURCE_FORK = "._"  # macOS puts one beside each file that it copies to a USB stick
_WORDS = re.compile(r"[a-z]+|[0-9]+")


def pattern(glob: str) -> str:
    """Raises ValueError unless it is a glob below a directory."""
    parts = PurePath(glob).parts
    if not parts or glob.startswith("/") or ".." in parts:
        raise ValueError(f'"{glob}" must be a pattern below the directory, such as "*.mkv"')
    if any("**" in part and part != "**" for part in parts):
        raise ValueError(f'in "{glob}", ** must stand alone, as in "**/*.mkv"')
    return f"{glob}/*" if parts[-1] == "**" else glob


def of_hosts(run: Path, host: str | None = None) -> list[Path]:
    return sorted(run.glob(f"hosts/{host or '*'}"))


def find(roots: Iterable[Path], globs: Sequence[str] | None) -> Iterator[tuple[str, str]]:
    """Each file's path, and its name below its root. Without globs: video and pictures."""
    patterns = {PurePath(glob).parts for glob in globs or ["**/*"]}
    for root in roots:
        for path, name in _walk(str(root), "", patterns):
            if globs or name[name.rfind(".") :].lower() in SUFFIXES:
                yield path, name


def _walk(directory: str, prefix: str, patterns: set[tuple[str, ...]]) -> Iterator[tuple[str, str]]:
    """`Path.glob` takes longer to list a picture than the audit to read it, and keeps each path."""
    while more := {parts[1:] for parts in patterns if parts[0] == "**"} - patterns:
        patterns = patterns | more
    wanted = [parts[0] for parts in patterns if len(parts) == 1]
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError:  # retention has just removed it, or it is lost+found
        return
    for entry in entries:
        name = entry.name
        if entry.is_dir():
            deeper = {p for p in patterns if p[0] == "**" and not entry.is_symlink()}
            deeper |= {
                p[1:] for p in patterns if p[1:] and p[0] != "**" and fnmatchcase(name, p[0])
            }
            if deeper:
                yield from _walk(entry.path, f"{prefix}{name}/", deeper)
        elif entry.is_file() and not name.startswith(_RESOURCE_FORK):
            for each in wanted:
                if fnmatchcase(name, each):
                    yield entry.path, prefix + name
                    break


class Filing:
    """Paths are compared with cameras' names and addresses word by word, a number being a word.

    So `Gate_1/0007.mp4` is under gate-1, and `gate-10.mkv` is not.
    """

    def __init__(self, nodes: Iterable[NodeEntry]) -> None:
        self._cameras: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for camera in (node for node in nodes if node.kind == "camera"):
            for label in (camera.name, camera.address):
                self._cameras[tuple(_WORDS.findall(label.lower()))].add(camera.name)
        self._lengths = sorted({len(words) for words in self._cameras})
        self._named = lru_cache(1024)(self._named_by)  # directories recur

    def claims(self, name: str) -> list[set[str]]:
        """For each part of the path that names a camera, the cameras that it can mean."""
        return [cameras for part in name.split("/") if (cameras := self._named(part))]

    def _named_by(self, part: str) -> set[str]:
        words = tuple(_WORDS.findall(part.lower()))
        found: set[str] = set()
        taken = 0  # `north-gate-1` does not also name gate-1
        for start in range(len(words)):
            for length in self._lengths if start >= taken else ():
                if cameras := self._cameras.get(words[start : start + length]):
                    found |= cameras
                    taken = start + length
        return found
