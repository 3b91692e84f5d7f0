"""A test bench for video software.

`from camrig import Rig, Topology, Reboot`: each name is imported when it is first asked for.
"""

_MODULES = ("bench.faults", "bench.checks", "emulator.topology", "emulator.camera_group")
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


def __getattr__(name: str) -> object:
    from importlib import import_module

    for module in [_NAMES[name]] if name in _NAMES else _MODULES if name[0].isupper() else []:
        if (found := getattr(import_module(f"camrig.{module}"), name, None)) is not None:
            return found
    raise AttributeError(f"module 'camrig' has no attribute '{name}'")
