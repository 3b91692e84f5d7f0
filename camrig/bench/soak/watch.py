"""Ends a soak early: when a check has already failed, or the disk is nearly full."""

import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from camrig.bench import scenario_file, verdict
from camrig.bench.scenario import Scenario
from camrig.bench.soak.draw import calm_ends
from camrig.emulator.record import RunRecord
from camrig.errors import RigError

_FAILED = 10
_BUDGET = 0.05  # of the time may go into judging, so a long soak is looked at less often


class Watch:
    """Judging is left to another process, so that this one's memory does not follow the record."""

    def __init__(self, scenario: Scenario, run: RunRecord) -> None:
        self._directory = run.directory
        self._floor = scenario.chaos.min_free
        self._due = calm_ends(scenario) if scenario.is_soak else []
        self._judge: subprocess.Popen[bytes] | None = None
        self._began = 0.0
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(len(scenario.checks) + 1)
        checks = scenario.checks if scenario.audit_live else []
        self._followers = {self._pool.submit(c.follow, run, self._stop): c.check for c in checks}

    def reason_to_stop(self, elapsed: float) -> str | None:
        """The name of the phase to mark, if the soak should stop."""
        self._heed_followers()
        if shutil.disk_usage(self._directory).free < self._floor:
            return "low-disk"
        if self._judge and (status := self._judge.poll()) is not None:
            self._judge = None
            if status == _FAILED:
                return "failed"
            rested = elapsed + (time.monotonic() - self._began) / _BUDGET
            self._due = [at for at in self._due if at >= rested]
        if self._due and elapsed >= self._due[0] - 1 and not self._judge:
            del self._due[0]
            self._began = time.monotonic()
            command = [sys.executable, "-P", "-m", __name__, str(self._directory)]
            self._judge = subprocess.Popen(command, process_group=0)
        return None

    def close(self) -> None:
        if self._judge:
            self._judge.kill()
            self._judge.wait()
        self._stop.set()
        self._pool.shutdown()
        self._heed_followers()

    def _heed_followers(self) -> None:
        """Without one, evidence is being lost, and the program would get the blame."""
        for follower, check in self._followers.items():
            if follower.done() and (error := follower.exception()):
                raise RigError(f"{check} could not keep its evidence: {error!r}") from error


def _has_failed(directory: Path) -> bool:
    run = RunRecord(directory)
    checks = scenario_file.load_saved(directory, drawn=False).checks
    return any(verdict.attempt(check, run).verdict == "fail" for check in checks if check.early)


if __name__ == "__main__":
    sys.exit(_FAILED if _has_failed(Path(sys.argv[1])) else 0)
