"""Commands that break a live rig and mend it."""

from typing import TYPE_CHECKING, Any

import click

from camrig.emulator.terminal import find_rig, rig_option
from camrig.errors import UsageError

if TYPE_CHECKING:
    from camrig.bench.faults import Fault

_HELP = {"-h", "--help"}


def _parse(kind: "type[Fault]", words: list[str]) -> "Fault":
    """The model's fields are the command's options."""
    from pydantic import ValidationError

    from camrig.bench.descriptions import descriptions
    from camrig.bench.scenario_file import describe
    from camrig.emulator.model import key_of

    helps = descriptions(kind) if _HELP & set(words) else {}
    options: list[click.Parameter] = [
        click.Option(
            [f"--{key_of(name)}", name],
            is_flag=field.annotation is bool,
            default=None,
            help=helps.get(name),
        )
        for name, field in kind.model_fields.items()
        if name not in ("fault", "target", "at")
    ]
    parser = click.Command(
        None,
        params=[click.Argument(["target"], nargs=-1, required=True), *options],
        help=kind.__doc__,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    name = kind.model_fields["fault"].default
    given: dict[str, Any] = parser.make_context(f"camrig fault {name}", words).params
    target = [word.split(",") for word in given.pop("target")]  # flattened unless it has sides
    try:
        return kind(
            target=target, **{key: value for key, value in given.items() if value is not None}
        )
    except ValidationError as error:
        raise UsageError("\n".join(describe(each)[1] for each in error.errors())) from None


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument(
    "words", metavar="KIND TARGET... [--for D] [--OPTION VALUE]", nargs=-1, type=click.UNPROCESSED
)
@rig_option
@click.pass_context
def fault(ctx: click.Context, words: tuple[str, ...], rig: str | None) -> None:
    """Inject a fault into a live rig, and return once it is in force.

    `camrig list faults` names the kinds, and `camrig fault KIND --help` their options. Commas join
    the targets of one side of a partition.
    """
    if not words or words[0].startswith("-"):
        click.echo(ctx.get_help())
        ctx.exit(0 if _HELP & set(words) else 2)

    from pathlib import Path
    from random import Random

    from camrig.bench.faults import Fault
    from camrig.bench.injection import Injection
    from camrig.emulator.protocol import Boot, Describe
    from camrig.emulator.targets import Targets

    if words[0] not in Fault.family:  # it may come from one of the scenario's plugins
        from camrig.bench.scenario_file import load_saved

        load_saved(Path(find_rig(rig).call(Describe(), Boot).directory))
    try:
        kind = Fault.named(words[0])
    except ValueError as error:
        raise UsageError(str(error)) from None
    chosen = _parse(kind, list(words[1:]))
    client = find_rig(rig)
    targets = Targets.of(client.call(Describe(), Boot).plan)
    injection = Injection(client, chosen.request(targets, Random()))
    click.echo("; ".join([f"fault {injection.id}: {chosen.label}", *injection.evidence[:5]]))


@click.command()
@click.argument("number", metavar="[ID]", type=int, required=False)
@rig_option
def heal(number: int | None, rig: str | None) -> None:
    """End every fault on a live rig, or the one with that ID."""
    from camrig.emulator.protocol import Heal

    healed = find_rig(rig).call(Heal(number), list[str])
    if number is not None and not healed:
        raise UsageError(f"fault {number} is not in force; `camrig status` lists those that are")
    click.echo("\n".join(f"healed: {label}" for label in healed) or "no fault was in force")
