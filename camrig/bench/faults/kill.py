from random import Random
from signal import Signals
from typing import Any, Literal

from pydantic import field_validator

from camrig.bench.faults.base import ProcessFault
from camrig.emulator.effects import AnyEffect, Signal
from camrig.errors import suggest


class Kill(ProcessFault):
    """A process and its descendants get a signal. With `for`, its restart waits that long."""

    fault: Literal["kill"] = "kill"
    signal: str = "KILL"
    """A name or a number."""

    @field_validator("signal")
    @classmethod
    def _known(cls, given: str) -> str:
        names = {str(each.value): each.name.removeprefix("SIG") for each in Signals}
        name = names.get(given, given.upper().removeprefix("SIG"))
        if name not in names.values():
            raise ValueError(f'no signal "{given}"; {suggest(given, names.values())}')
        return name

    def on(self, random: Random, **victim: Any) -> AnyEffect:
        return Signal(**victim, signal=self.signal)
