"""Writes the page. Text goes in escaped or as JSON, so that logs and names stay text."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from string import Template

import msgspec

from camrig.bench.checks.base import RANKED
from camrig.bench.outcome import Judged, Outcome
from camrig.bench.report import timeline
from camrig.bench.report.excerpts import excerpts
from camrig.emulator.layout import lay_out
from camrig.emulator.record import RunRecord
from camrig.emulator.terminal import counted
from camrig.emulator.topology import Topology
from camrig.units import format_duration, format_rate, format_share

REPORT = "report.html"
_HERE = Path(__file__).parent


def _table(heads: list[str], rows: Iterable[Iterable[object]]) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table>{row('th', heads)}{body}</table>" if body else ""


def _check(run: RunRecord, check: Judged, redact: Callable[[str], str]) -> Iterator[str]:
    yield f'<div class="check {check.verdict}"><b>{check.verdict}</b> '
    yield f"<code>{escape(check.name)}</code> {escape(check.detail)}"
    yield f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in check.evidence)}</ul>"
    for process, lines in excerpts(run, check) if check.verdict != "pass" else ():
        text = escape(redact("\n".join(lines)))
        yield f"<details><summary>Log of {escape(process)}</summary><pre>{text}</pre></details>"
    yield "</div>"


def _topology(topology: Topology) -> str:
    plan = lay_out(topology)
    zones = (
        (
            zone.name,
            zone.subnet,
            ", ".join(
                f"{group.count} {name}" for name, group in topology.zones[zone.name].cameras.items()
            ),
            ", ".join(host.name for host in plan.hosts if host.zone == zone.name),
        )
        for zone in plan.zones
    )
    links = (
        (
            " and ".join(link.between),
            format_duration(link.shape.delay),
            format_duration(link.shape.jitter),
            format_share(link.shape.loss),
            format_rate(link.shape.rate or 0),
        )
        for link in plan.links
    )
    return _table(["Zone", "Subnet", "Cameras", "Hosts"], zones) + _table(
        ["Link", "Delay", "Jitter", "Loss", "Rate"], links
    )


def write(
    run: RunRecord, topology: Topology, outcome: Outcome, redact: Callable[[str], str]
) -> None:
    worst_first = sorted(outcome.checks, key=lambda check: -RANKED.index(check.verdict))
    faults = [
        [f.at, f.until, f.label[:120], f.took_effect, f.evidence[0][:160]] for f in outcome.faults
    ]
    data = msgspec.json.encode({"timeline": timeline.build(run), "faults": faults}).decode()
    began = datetime.fromtimestamp(run.rig.wall, UTC)
    page = Template((_HERE / "page.html").read_text()).substitute(
        name=escape(outcome.name),
        verdict=outcome.verdict,
        summary=(
            f"Seed {outcome.seed}, {outcome.seconds:.0f} s, {counted(len(faults), 'fault')}. "
            f"Begun {began:%Y-%m-%d %H:%M} UTC."
        ),
        checks="".join(part for check in worst_first for part in _check(run, check, redact)),
        topology=_topology(topology),
        data=data.replace("<", "\\u003c"),
        script=(_HERE / "timeline.js").read_text(),
    )
    (run.directory / REPORT).write_text(page, encoding="utf-8")
