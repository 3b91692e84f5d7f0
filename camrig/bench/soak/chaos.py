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
    for_: Annotated[tuple[Positive, Positive], *_RANGE] | None = None
    pick: Annotated[tuple[Count, Count], *_RANGE] | None = None  # so many of its targets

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
    storm: Positive = 30  # faults begin and end within this; then comes a calm
    calm: Positive | None = None  # by default, the longest `within` of the checks, and 5 s
    every: Annotated[Duration, Field(ge=0.1)] = 4  # the mean time from one fault to the next
    overlap: Count = 3  # the most faults in force at once
    min_free: Size = 10**9
    faults: list[Choice] = []
