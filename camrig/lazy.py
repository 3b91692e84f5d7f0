"""A click group that imports a command only when it is called."""

from pkgutil import resolve_name
from typing import Any

import click


class LazyGroup(click.Group):
    """`lazy` maps each command's name to its `module:attribute`.

    Help imports every command's module, so those keep heavy imports inside their functions.
    """

    def __init__(self, *args: Any, lazy: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lazy = lazy

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.lazy, *super().list_commands(ctx)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.lazy:
            return super().get_command(ctx, cmd_name)
        command: click.Command = resolve_name(self.lazy[cmd_name])
        return command
