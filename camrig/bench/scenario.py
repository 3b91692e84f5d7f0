"""A topology, the faults that befall it and the checks that judge it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationInfo,
    model_validator,
)

from camrig.bench import plugins, ramps
from camrig.bench.checks import Check
from camrig.bench.faults import Fault
from camrig.bench.kinds import Kind
from camrig.bench.soak import aim, draw
from camrig.bench.soak.chaos import Chaos
from camrig.emulator.layout import lay_out
from camrig.emulator.model import Duration, FilePath, Mistake, OneOrMore, below
from camrig.emulator.protocol import Inject
from camrig.emulator.targets import Targets
from camrig.emulator.topology import Label, Topology
from camrig.errors import UsageError
from camrig.units import format_duration

FORMAT = 1
MOST_MATCHES = 10_000_000  # each target may have to be tried on every node and process


def _one_of(family: type[Kind]) -> BeforeValidator:
    return BeforeValidator(lambda data, info: family.pick(data, info.context))


@contextmanager
def _plugin_code(kind: str) -> Iterator[None]:
    """A bug in a user's fault or check is a mistake in the scenario, and is reported as one."""
    try:
        yield
    except ValueError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise ValueError(f"{kind} broke at {frame.filename}:{frame.lineno}: {error!r}") from None


_NoneIfBlank = BeforeValidator(lambda value: value or [])


class Scenario(Topology):
    format: int = FORMAT
    """The version of this file format."""
    name: Label = "rig"
    """Names the rig and the run's directory. A file's name is its default."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Decides every random choice of the faults."""
    duration: Annotated[Duration, Field(gt=0)] = 30
    """From time zero until the faults are healed."""
    directory: FilePath = Field(default_factory=Path.cwd)
    """The value of `CAMRIG_SCENARIO_DIR`. Without it, the file's own directory."""
    plugins: Annotated[list[str], OneOrMore] = []
    """`.py` files or modules with faults, checks, quirks and models. Loading a scenario runs
    them."""
    faults: Annotated[list[Annotated[SerializeAsAny[Fault], _one_of(Fault)]], _NoneIfBlank] = []
    """What `camrig run` injects."""
    checks: Annotated[list[Annotated[SerializeAsAny[Check], _one_of(Check)]], _NoneIfBlank] = []
    """With none, a run is inconclusive."""
    chaos: Chaos = Field(default_factory=Chaos)
    """What `camrig soak` injects."""
    audit_live: bool = False
    """As in every soak, recordings are read as they close, so that retention is no loss, and the
    run stops below `chaos.min-free`."""
    _drawn: bool = PrivateAttr(False)

    @model_validator(mode="before")
    @classmethod
    def _load_plugins(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        if str(data.get("format", FORMAT)) != str(FORMAT):
            raise Mistake(f"this camrig reads scenarios of format {FORMAT}: upgrade it", "format")
        given = data.get("plugins") or []
        directory, loaded = (info.context or {}).get("directory", Path()), []
        for place, plugin in enumerate(given if isinstance(given, list | tuple) else [given]):
            with below("plugins", place):
                loaded.append(plugins.load(str(plugin), directory))
        # Keys that start with `x-` are the user's, to hold anchors.
        return {k: v for k, v in data.items() if not k.startswith("x-")} | {"plugins": loaded}

    @model_validator(mode="after")
    def _aimed(self) -> Self:
        targets = Targets.of(lay_out(self))
        aimed = [*self.faults, *self.checks, *(choice.fault for choice in self.chaos.faults)]
        most = MOST_MATCHES // (len(targets.entries) + len(targets.camera_of) + 1)
        if len(aimed) > most:
            raise Mistake(f"a rig of this size takes {most} faults and checks at most", "faults")
        self.schedule(targets)
        for place, check in enumerate(self.checks):
            with below("checks", place), _plugin_code(check.check):
                check.validate_targets(targets)
        for place, choice in enumerate(self.chaos.faults):
            with below("chaos", "faults", place), _plugin_code(choice.fault.fault):
                draw.sample(choice, aim.candidates(choice.fault, targets), targets, Random(0))
        for step in ramps.steps(self):
            if step.at >= self.duration:
                end = format_duration(self.duration)
                raise Mistake(
                    f"this ramp outlasts the run, which ends at {end}: raise `duration`",
                    *step.where,
                )
        return self

    @property
    def is_soak(self) -> bool:
        return self._drawn

    def soaked(self, duration: float, faults: list[Fault] | None = None) -> Self:
        """With faults drawn from the seed, or those drawn before, in place of its own."""
        soak = self.model_copy(update={"duration": duration})
        if not (faults := draw.draw(soak) if faults is None else faults):
            raise UsageError(f"no fault fits into a soak of {format_duration(duration)}: try 1m")
        soak = soak.model_copy(update={"faults": faults, "audit_live": True})
        soak._drawn = True
        return soak

    def playing(self, faults: list[Fault], duration: float) -> Self:
        """An ordinary scenario with those faults."""
        other = self.model_copy(update={"faults": faults, "duration": duration})
        other._drawn = False
        return other

    def random_for(self, place: int) -> Random:
        return Random(f"{self.seed}/{place}")

    def schedule(self, targets: Targets) -> list[tuple[float, Inject]]:
        """The faults by time, with every random choice made. The seed alone decides them."""
        due = []
        for place, fault in enumerate(self.faults):
            if fault.at >= self.duration:
                at, end = format_duration(fault.at), format_duration(self.duration)
                message = f"this fault is due at {at} but the run ends at {end}: raise `duration`"
                raise Mistake(message, "faults", place, "at")
            with below("faults", place, "target"), _plugin_code(fault.fault):
                due.append((fault.at, fault.request(targets, self.random_for(place))))
        return sorted(due, key=lambda entry: entry[0])
