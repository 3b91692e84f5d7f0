"""What can be done to a rig. One class gives a fault's YAML, command-line and Python forms."""

from camrig.bench.faults.base import CameraFault as CameraFault
from camrig.bench.faults.base import Fault as Fault
from camrig.bench.faults.base import ProcessFault as ProcessFault
from camrig.bench.faults.camera import *
from camrig.bench.faults.corrupt_pipe import CorruptPipe as CorruptPipe
from camrig.bench.faults.disk_full import DiskFull as DiskFull
from camrig.bench.faults.flap import Flap as Flap
from camrig.bench.faults.impair import Impair as Impair
from camrig.bench.faults.kill import Kill as Kill
from camrig.bench.faults.partition import Partition as Partition
from camrig.bench.faults.pause import Pause as Pause
from camrig.bench.faults.power_cut import PowerCut as PowerCut
from camrig.bench.faults.reset import Reset as Reset
from camrig.bench.faults.unplug import Unplug as Unplug
from camrig.bench.faults.zone_outage import ZoneOutage as ZoneOutage
