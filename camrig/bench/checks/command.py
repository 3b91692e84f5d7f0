import zlib
from typing import Literal

from camrig.bench.checks.base import Check, Miss, Result
from camrig.bench.checks.running import how_it_ended
from camrig.emulator import topology
from camrig.emulator.events import ProcessExited, ProcessNeverReady, ProcessStarted
from camrig.emulator.model import Duration, below
from camrig.emulator.plan import Process, Ready
from camrig.emulator.record import RunRecord, tail
from camrig.emulator.targets import Targets


class Command(Check):
    """A command, started on a host once the faults have ended, exits with 0."""

    check: Literal["command"] = "command"
    host: str
    """It starts in this host's directory, while the other processes are still up."""
    run: topology.Command
    """A shell command."""
    timeout: Duration = 60
    """How long it may take."""

    @property
    def _name(self) -> str:
        return f"{self.host}/check-{zlib.crc32(self.run.encode()):08x}"

    def validate_targets(self, targets: Targets) -> None:
        with below("host"):
            targets.host(self.host)

    def read_backs(self) -> list[Process]:
        return [Process(self._name, self.run, ready=Ready(exit=0, timeout=self.timeout))]

    def judge(self, run: RunRecord) -> Result:
        started = next((e for e in run.events(ProcessStarted) if e.process == self._name), None)
        exit = next((e for e in run.events(ProcessExited) if e.process == self._name), None)
        gave_up = next((e for e in run.events(ProcessNeverReady) if e.process == self._name), None)
        if started and exit and exit.cause != "stop" and not (gave_up and gave_up.at < exit.at):
            result = Result.failed if exit.status else Result.passed
            return result(f"`{self.run}` {how_it_ended(exit.status)}", tail(run.log(self._name), 5))
        if started and gave_up:
            detail = f"`{self.run}` did not finish within {self.timeout:g} s"
            return Result.late(run, detail, [Miss(f"see {self._name}", started.at, gave_up.at)])
        return Result.inconclusive(f"the run ended before `{self.run}` had its turn")
