"""A scenario's `chaos:` section: which faults a soak may draw, and how often."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from camrig.bench.faults import Fault
from camrig.emulator.model import Duration, Model, Size


def _pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("a range goes from its least value to its greatest: swap them")
    return pair


Positive = Annotated[Duration, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
_RANGE = BeforeValidator(_pair), AfterValidator(_ordered)


class Choice(Model):
    """A fault as `faults:` has it, less `at`, and with these keys beside its own."""

    fault: SerializeAsAny[Fault]
    weight: Annotated[float, Field(gt=0)] = 1
    """How often it is drawn, relative to the others."""
    for_: Annotated[tuple[Positive, Positive], *_RANGE] | None = None
    """Without it, from 2 s to 25 s, unless the fault is momentary."""
    pick: Annotated[tuple[Count, Count], *_RANGE] | None = None
    """Draws that many of the cameras, processes, nodes or zones that the target matches. A device,
    or a zone that has one, is drawn only if it is named in full."""

    @model_validator(mode="before")
    @classmethod
    def _unflatten(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or isinstance(data.get("fault"), Fault):
            return data
        if "at" in data:
            raise ValueError("a soak chooses when: drop `at`")
        ours = {key: data[key] for key in ("weight", "for", "for_", "pick") if key in data}
        theirs = {key: value for key, value in data.items() if key not in ours}
        return ours | {"fault": Fault.pick(theirs, info.context)}

    @model_serializer(mode="wrap")
    def _flatten(self, serialize: Any) -> Any:
        data = serialize(self)
        fault = data.pop("fault") | {"fault": self.fault.fault}
        return {key: value for key, value in fault.items() if key != "at"} | data


class Chaos(Model):
    """Which faults a soak draws, and how often."""

    storm: Positive = 30
    """Faults begin and end within this; then comes a calm."""
    calm: Positive | None = None
    """Time for recovery. Without it, the longest `within` of the checks (at least 10 s), and 5
    s."""
    every: Annotated[Duration, Field(ge=0.1)] = 4
    """The mean time from one draw to the next."""
    overlap: Count = 3
    """The most faults in force at once."""
    min_free: Size = 10**9
    """With less free on the run's disk, the soak stops as inconclusive."""
    faults: list[Choice] = []
    """Without it, a choice that suits the scenario."""
