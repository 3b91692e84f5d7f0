"""From a topology to a live rig whose cameras answer."""

import os
import sys
import sysconfig
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import camrig
from camrig.emulator import inventory
from camrig.emulator.client import Client, claim, sweep
from camrig.emulator.clips import filmed
from camrig.emulator.launch import Init
from camrig.emulator.plan import Plan
from camrig.emulator.protocol import Boot
from camrig.emulator.topology import Topology
from camrig.errors import RigError


def _visible(*directories: Path) -> list[str]:
    """Those, and whatever this Python and the programs on the PATH need."""
    python = [sys.prefix, sys.base_prefix, *sys.path, os.path.dirname(camrig.__file__)]
    paths = [*map(str, directories), *python, *os.get_exec_path()]
    return sorted({os.path.realpath(path) for path in paths if os.path.isdir(path)})


def bring_up(
    topology: Topology,
    *,
    name: str,
    exact_name: bool,
    seed: int,
    source: Path,
    make_directory: Callable[[], Path],
    progress: Callable[[int, int], None] | None = None,
) -> tuple[Init, Client, Plan]:
    """`source` is the scenario's directory. The run's is made once nothing can refuse the input."""
    plan = filmed(topology, progress)
    if plan.devices and os.geteuid() != 0:
        raise RigError(
            f"attaching the device {plan.devices[0].name} changes this machine's network, which "
            "takes root: run this with sudo. A scenario without `devices` needs no privilege."
        )
    control, listener = claim(name, exact_name)
    with ExitStack() as on_failure, listener:
        on_failure.callback(sweep)
        client = Client(control)
        directory = make_directory()
        (directory / "logs").mkdir()
        (directory / "hosts").mkdir()
        (directory / "cameras.csv").write_text(inventory.as_csv(plan.cameras))
        init = Init(listener, directory / "logs" / "rig.log", source if plan.devices else None)
        on_failure.callback(init.close, patience=0)  # a booting init does not watch its socket
        env = {
            "PATH": sysconfig.get_path("scripts"),
            "CAMRIG_SCENARIO_DIR": str(source),
            "CAMRIG_CAMERAS": str(directory / "cameras.csv"),
        }
        visible = _visible(source, directory, Path.cwd())
        init.boot(Boot(plan, seed, str(directory), visible, str(control), env))
        on_failure.pop_all()
    return init, client, plan
