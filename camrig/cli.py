"""The `camrig` command. Each subcommand sits with its package."""

import signal
from typing import Any

import click

from camrig.bench import commands as bench
from camrig.emulator import commands as emulator
from camrig.errors import CamrigError, RigError
from camrig.lazy import LazyGroup

COMMANDS = bench.COMMANDS | emulator.COMMANDS | {"system": "camrig.system.cli:system"}


class _Main(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CamrigError as error:
            click.echo(error, err=True)
            ctx.exit(error.status)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        # Python and click would both exit with 1, which says that the software under test failed.
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except OSError as error:
            click.echo(error, err=True)
            ctx.exit(RigError.status)
        except Exception:
            import traceback

            traceback.print_exc()
            ctx.exit(RigError.status)


@click.group(cls=_Main, lazy=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="camrig")
def main() -> None:
    """Test video software against emulated cameras, networks and faults.

    Exit status: 0 pass, 1 fail, 2 wrong usage or scenario, 3 inconclusive, 4 the rig could not run.
    """
