"""A test bench for video software.

`from camrig import Rig, Topology, Reboot`: each name is imported when it is first asked for.
"""

TYPE_CHECKING = False  # as in `typing`, which takes milliseconds to import

_MODULES = ("bench.faults", "bench.checks", "emulator.topology")
_NAMES = {
    "Rig": "bench.rig",
    "Scenario": "bench.scenario",
    "load": "bench.scenario_file",
    "RunRecord": "emulator.record",
    "CamrigError": "errors",
    "NeverReady": "errors",
    "RigError": "errors",
    "UsageError": "errors",
}


def _find(name: str) -> object:
    from importlib import import_module

    for module in [_NAMES[name]] if name in _NAMES else _MODULES if name[0].isupper() else []:
        if (found := getattr(import_module(f"camrig.{module}"), name, None)) is not None:
            return found
    raise AttributeError(f"module 'camrig' has no attribute '{name}'")


if TYPE_CHECKING:
    from camrig.bench.checks import *  # noqa: F403
    from camrig.bench.faults import *  # noqa: F403
    from camrig.bench.rig import Rig as Rig
    from camrig.bench.scenario import Scenario as Scenario
    from camrig.bench.scenario_file import load as load
    from camrig.emulator.record import RunRecord as RunRecord
    from camrig.emulator.topology import Cameras as Cameras
    from camrig.emulator.topology import Host as Host
    from camrig.emulator.topology import Link as Link
    from camrig.emulator.topology import Nic as Nic
    from camrig.emulator.topology import Process as Process
    from camrig.emulator.topology import Ready as Ready
    from camrig.emulator.topology import Topology as Topology
    from camrig.emulator.topology import Video as Video
    from camrig.emulator.topology import Zone as Zone
    from camrig.errors import CamrigError as CamrigError
    from camrig.errors import NeverReady as NeverReady
    from camrig.errors import RigError as RigError
    from camrig.errors import UsageError as UsageError
else:
    __getattr__ = _find
