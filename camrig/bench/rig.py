"""A scenario brought to life: the Python API."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random
from typing import Self

from camrig.bench import ramps, runs, scenario_file
from camrig.bench.faults import Fault
from camrig.bench.injection import Injection
from camrig.bench.nodes import Camera, Host, Node
from camrig.bench.play import Observer, Player
from camrig.bench.scenario import Scenario
from camrig.bench.verdict import Outcome, judge
from camrig.emulator import plan
from camrig.emulator import protocol as p
from camrig.emulator.bring_up import bring_up
from camrig.emulator.events import ProcessExited
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.emulator.topology import Topology
from camrig.errors import RigError, UsageError, suggest

_DISCARD = 9  # a port that nothing listens on


class Rig:
    """`with Rig("depot.yaml") as rig:` returns at time zero, and takes the rig down afterwards."""

    def __init__(
        self,
        scenario: Topology | str | Path,
        *,
        out: Path | None = None,
        name: str | None = None,
        observer: Observer | None = None,
    ) -> None:
        if isinstance(scenario, Scenario):
            self.scenario = scenario
        elif isinstance(scenario, Topology):
            self.scenario = Scenario.model_construct(**dict(scenario))
        else:
            self.scenario = scenario_file.load(scenario)
        self.cleanup = ExitStack()  # of what was started through the rig's nodes
        self.played = False
        self._ramp: list[tuple[float, int]] = []
        self._out = out
        self._name = name
        self._observer = observer or Observer()
        self._random = Random(self.scenario.seed)

    def boot(self) -> None:
        """Builds the network and switches the cameras on."""
        self._init, self.client, self.plan = bring_up(
            self.scenario,
            name=self._name or self.scenario.name,
            exact_name=self._name is not None,
            seed=self.scenario.seed,
            source=self.scenario.directory,
            make_directory=self._make_directory,
            progress=self._observer.encoding,
        )
        self.targets = Targets.of(self.plan)
        self._nodes = {node.name: node for node in self.plan.nodes}
        self._record = RunRecord(self.directory)

    def hold_ramps(self) -> None:
        """Switches off the cameras that a ramp brings on later."""
        self._ramp = self._ramp or [
            (step.at, Injection(self.client, step.hold).id) for step in ramps.steps(self.scenario)
        ]

    def start(self) -> None:
        """Starts the processes, and returns at time zero."""
        self._observer.stage("starting processes")
        self.client.call(p.Start())

    def detach(self) -> None:
        """Leaves the rig up after this process has gone."""
        self._init.detach()

    def down(self) -> None:
        try:
            self.cleanup.close()
            with suppress(RigError):  # it has gone already
                self.client.down()
        finally:
            self._init.close()

    def abort(self) -> None:
        """Ends the rig at once, without asking its processes to stop."""
        self._init.close()

    def __enter__(self) -> Self:
        self.boot()
        try:
            self.start()
        except BaseException:
            self.down()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    @property
    def name(self) -> str:
        return self.client.path.stem

    def node(self, name: str) -> Node:
        if name not in self._nodes:
            raise UsageError(f'no node "{name}"; {suggest(name, self._nodes)}')
        node = self._nodes[name]
        return Camera(self, node) if isinstance(node, plan.Camera) else Host(self, node)

    def host(self, name: str) -> Host:
        return Host(self, self._nodes[self.targets.host(name)])

    def camera(self, name: str) -> Camera:
        if not isinstance(node := self.node(name), Camera):
            raise UsageError(f'"{name}" is not a camera')
        return node

    def inject(self, fault: Fault) -> Injection:
        """Returns once the fault is in force. Raises UsageError if it found nothing to act on."""
        return Injection(self.client, fault.request(self.targets, self._random))

    def heal(self) -> None:
        self.client.call(p.Heal())

    def reachable(self, source: str, destination: str, timeout: float | None = None) -> bool:
        """Whether a packet gets there and an answer comes back."""
        longest = max((link.shape.delay + link.shape.jitter for link in self.plan.links), default=0)
        try:
            self.node(source).connect(destination, _DISCARD, timeout or 0.5 + 2 * longest).close()
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
        return True

    def spent(self) -> bool:
        """Whether healing cannot restore it: it has played, gone, or lost a process to a fault."""
        if self.played or not self.client.alive():
            return True
        mortal = {process.name for process in self.plan.processes if not process.restart}
        exits = self.record().events(ProcessExited)
        return any(each.cause == "fault" and each.process in mortal for each in exits)

    def status(self) -> p.Status:
        status: p.Status = self.client.call(p.GetStatus(), p.Status)
        return status

    def record(self) -> RunRecord:
        """The run record, up to now."""
        self._record.refresh()
        return self._record

    def log(self, process: str) -> str:
        names = self.targets.processes([process])
        return "".join(self._record.log(name).read_text(errors="replace") for name in names)

    def run(self, interrupted: threading.Event | None = None) -> None:
        """Goes through the scenario from the record's time zero, and stops its processes."""
        if self.played:
            raise UsageError("a rig plays its scenario once")
        self.played = True
        self.hold_ramps()
        player = Player(self.scenario, self.client, self._record, self._observer, self._ramp)
        player.play(interrupted or threading.Event())

    def play(self, only: list[str] | None = None) -> Outcome:
        """Runs the scenario's own faults and checks from now. Raises unless the verdict is pass.

        With `only`, the scenario's checks of other kinds are judged but do not count.
        """
        __tracebackhide__ = True
        kinds = {check.check for check in self.scenario.checks}
        if only is not None and not (only and kinds.issuperset(only)):
            raise UsageError(f"`only` takes a list of the scenario's checks: {sorted(kinds)}")
        ignored = kinds.difference(only or kinds)
        if not self.played:
            self.heal()
            self.client.call(p.Mark("zero"))
        self.run()
        outcome = judge(self.directory, self.scenario)
        if any(check.verdict != "pass" and check.name not in ignored for check in outcome.checks):
            raise AssertionError(f"{outcome}\nrun: {self.directory}")
        return outcome

    def _make_directory(self) -> Path:
        self.directory = runs.create(self.scenario.name, self._out)
        scenario_file.save(self.scenario, self.directory)
        self._observer.stage("building the network")
        return self.directory
