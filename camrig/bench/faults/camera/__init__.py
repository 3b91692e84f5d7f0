"""Faults of cameras."""

from camrig.bench.faults.camera.intruder import Intruder as Intruder
from camrig.bench.faults.camera.reboot import Reboot as Reboot
from camrig.bench.faults.camera.stall import Stall as Stall
