"""Figures for Prometheus. They need no login, so they name no camera and no spotter."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from camrig.system.swank.desk import Desk
from camrig.system.swank.messages import State

_GAUGES = {
    "reader_up": "1 while the reader reports; else its figures are stale",
    "backlog": "Chunks that wait for a detector",
    "detectors": "Detectors at work",
    "admitted_ratio": "The share of chunks that load shedding lets through",
    "sightings_waiting": "Sightings in the heap",
    "sightings_shown": "Sightings in the operational array",
    "spotters": "Spotters who asked for work in the last minute",
    "quorum": "Votes that decide a sighting",
    "alerts_unsent": "Alerts that the webhook has yet to take",
}
_CAMERA_COUNTERS = {
    "failures": ("camera_failures", "Connections that failed or ended"),
    "judged": ("chunks_judged", "Chunks that a detector judged"),
    "spared": ("chunks_spared", "Chunks not decoded, because their frame sizes showed no movement"),
    "shed": ("chunks_shed", "Chunks dropped unjudged"),
    "set_aside": ("chunks_set_aside", "Chunks that killed every detector that tried them"),
}
_OUTCOMES = ["confirmed", "dismissed", "superseded", "suppressed", "expired"]


class Metrics(Collector):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def collect(self) -> Iterator[Metric]:
        desk, cameras = self._desk, self._desk.cameras.values()
        for name, value in desk.figures().items():
            yield GaugeMetricFamily(f"swank_{name}", _GAUGES[name], value)
        for field, (name, text) in _CAMERA_COUNTERS.items():
            total = sum(getattr(one, field) for one in cameras)
            yield CounterMetricFamily(f"swank_{name}", text, total)
        failures = desk.status.detector_failures
        yield CounterMetricFamily("swank_detector_failures", "Detectors replaced", failures)
        unrecorded = desk.status.unrecorded
        yield CounterMetricFamily("swank_reads_unrecorded", "Reads lost to Streams", unrecorded)
        states = GaugeMetricFamily("swank_cameras", "Cameras", labels=["state"])
        for state in get_args(State):
            states.add_metric([state], sum(one.state == state for one in cameras))
        closed = CounterMetricFamily("swank_sightings", "Sightings closed", labels=["outcome"])
        for outcome in _OUTCOMES:
            closed.add_metric([outcome], desk.board.counts[outcome])
        votes = CounterMetricFamily("swank_votes", "Votes", labels=["outcome"])
        for outcome in ("counted", "discarded"):
            votes.add_metric([outcome], desk.board.counts[f"{outcome} votes"])
        yield from (states, closed, votes)
