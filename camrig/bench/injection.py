"""A fault on a live rig."""

from typing import Self

from camrig.emulator import protocol as p
from camrig.emulator.client import Client
from camrig.errors import UsageError


class Injection:
    """A fault in force. Leaving a `with` block heals it."""

    def __init__(self, client: Client, request: p.Inject) -> None:
        self._client = client
        result: p.Injected = client.call(request, p.Injected)
        self.id, self.evidence = result.id, result.evidence
        if result.missed:
            self.heal()
            raise UsageError(f"`{request.label}` did not take effect: {result.missed[0]}")

    def heal(self) -> None:
        self._client.call(p.Heal(self.id))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.heal()
