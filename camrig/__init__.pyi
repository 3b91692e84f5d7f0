# What `__getattr__` finds, for type checkers.
from camrig.bench.checks import *  # noqa: F403
from camrig.bench.faults import *  # noqa: F403
from camrig.bench.rig import Rig as Rig
from camrig.bench.scenario import Scenario as Scenario
from camrig.bench.scenario_file import load as load
from camrig.emulator.camera_group import *  # noqa: F403
from camrig.emulator.hardware.device import Device as Device
from camrig.emulator.nic import Nic as Nic
from camrig.emulator.record import RunRecord as RunRecord
from camrig.emulator.topology import Direction as Direction
from camrig.emulator.topology import Host as Host
from camrig.emulator.topology import Link as Link
from camrig.emulator.topology import Process as Process
from camrig.emulator.topology import Ready as Ready
from camrig.emulator.topology import Topology as Topology
from camrig.emulator.topology import Zone as Zone
from camrig.errors import CamrigError as CamrigError
from camrig.errors import NeverReady as NeverReady
from camrig.errors import RigError as RigError
from camrig.errors import UsageError as UsageError
