"""The clips that workers have exported, by their stamps. A soak reads each before it is deleted."""

import threading
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from camrig.bench.audit.summary import Summary, summarise
from camrig.emulator.record import RunRecord

_POLL = 2.0


class Exhibit(Struct):
    alert: str
    exported: float  # on the record's clock
    clip: Summary


def _archive(run: RunRecord) -> Path:
    return run.directory / "audited" / "evidence.jsonl"


def _pages(run: RunRecord) -> dict[str, Path]:
    """By alert. The page is written last, so with it the clip is whole."""
    return {page.parent.name: page for page in run.directory.glob("hosts/*/evidence/*/index.html")}


def _read(run: RunRecord, pages: dict[str, Path], known: Container[str]) -> Iterator[Exhibit]:
    for alert, page in pages.items():
        if alert not in known:
            clip = page.with_name("clip.mp4")
            summary = summarise(clip, str(clip.relative_to(run.directory)))
            with suppress(FileNotFoundError):
                yield Exhibit(alert, page.stat().st_mtime - run.rig.wall + run.rig.at, summary)


def keep(run: RunRecord, stop: threading.Event) -> None:
    _archive(run).parent.mkdir(exist_ok=True)
    known: dict[str, Path] = {}
    with open(_archive(run), "ab", buffering=0) as archive:
        while not stop.wait(_POLL):
            pages = _pages(run)
            for exhibit in _read(run, pages, known):
                archive.write(msgspec.json.encode(exhibit) + b"\n")
            known = pages


def _kept(run: RunRecord) -> Iterator[Exhibit]:
    with suppress(FileNotFoundError), open(_archive(run), "rb") as archive:
        for line in archive:
            if line.endswith(b"\n"):  # a kill may have torn the last
                yield msgspec.json.decode(line, type=Exhibit)


def exported(run: RunRecord) -> set[str]:
    """Which alerts have a clip, without reading any."""
    return {*_pages(run), *(each.alert for each in _kept(run))}


def exhibits(run: RunRecord) -> dict[str, Exhibit]:
    pages, found = _pages(run), {each.alert: each for each in _kept(run)}
    return found | {each.alert: each for each in _read(run, pages, found)}
