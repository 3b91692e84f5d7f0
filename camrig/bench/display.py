"""A run in the terminal: progress on stderr, then the checks and the verdict on stdout."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Self

import click

from camrig.bench.play import Observer
from camrig.bench.scenario import Scenario
from camrig.bench.verdict import Outcome
from camrig.emulator.protocol import Inject, Injected
from camrig.emulator.terminal import print_json
from camrig.units import format_duration

if TYPE_CHECKING:
    import rich.progress

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}


def _printable(text: str) -> str:
    """A log's escape sequences must not drive the user's terminal."""
    return "".join(each if each.isprintable() else "\ufffd" for each in text.expandtabs())


class Progress(Observer):
    """A live bar on a terminal; one plain line for each step in a log."""

    def __init__(self, scenario: Scenario) -> None:
        self._duration = scenario.duration
        self._stage = ""
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import console, progress

            self._bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TextColumn("{task.fields[note]}"),
                console=console.Console(stderr=True),
                transient=True,
                refresh_per_second=4,
            )
            self._task = self._bar.add_task("", total=None, note="")
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def stage(self, text: str) -> None:
        if text != self._stage:
            self._stage = text
            if self._bar:
                self._bar.remove_task(self._task)
                self._task = self._bar.add_task(text, total=None, note="")
            else:
                self._say(text)

    def encoding(self, done: int, total: int) -> None:
        if done < total:
            self.stage("encoding footage, once")
        self._advance(done, total, "")

    def elapsed(self, seconds: float) -> None:
        self._advance(seconds, self._duration, f"{seconds:.0f} of {self._duration:g} s")

    def injected(self, at: float, request: Inject, result: Injected) -> None:
        lasting = f" for {format_duration(request.duration)}" if request.duration else ""
        evidence = "".join(f": {line}" for line in [*result.missed, *result.evidence][:1])
        self._say(f"{at:6.1f} s  {request.label}{lasting}{evidence}")

    def _advance(self, done: float, total: float, note: str) -> None:
        if self._bar:
            self._bar.update(self._task, completed=done, total=total, note=note)

    def _say(self, line: str) -> None:
        if self._bar:
            self._bar.console.print(_printable(line), markup=False, highlight=False)
        else:
            click.echo(_printable(line), err=True)


def show(outcome: Outcome, directory: Path, as_json: bool) -> None:
    if as_json:
        print_json(outcome)
        return
    width = max(len(check.verdict) for check in outcome.checks)
    for check in outcome.checks:
        mark = click.style(
            check.verdict.upper().ljust(width), fg=_COLOURS[check.verdict], bold=True
        )
        click.echo(f"{mark}  {check.name}: {_printable(check.detail)}")
        for line in check.evidence:
            click.echo(f"{'':{width}}    {_printable(line)}")
    verdict = click.style(outcome.verdict, fg=_COLOURS[outcome.verdict], bold=True)
    click.echo(f"verdict: {verdict} (seed {outcome.seed})\nrun: {directory}")
