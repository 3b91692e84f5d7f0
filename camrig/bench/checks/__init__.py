"""Judgements of a run, from its directory alone."""

from camrig.bench.checks.base import Check as Check
from camrig.bench.checks.base import Miss as Miss
from camrig.bench.checks.base import Result as Result
from camrig.bench.checks.cameras_watched import CamerasWatched as CamerasWatched
from camrig.bench.checks.command import Command as Command
from camrig.bench.checks.delivered import Delivered as Delivered
from camrig.bench.checks.log import Log as Log
from camrig.bench.checks.recordings import Recordings as Recordings
from camrig.bench.checks.resources import Resources as Resources
from camrig.bench.checks.running import Running as Running
