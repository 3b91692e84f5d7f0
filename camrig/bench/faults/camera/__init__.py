"""Faults of cameras."""

from camrig.bench.faults.camera.clock_step import ClockStep as ClockStep
from camrig.bench.faults.camera.freeze import Freeze as Freeze
from camrig.bench.faults.camera.intruder import Intruder as Intruder
from camrig.bench.faults.camera.reboot import Reboot as Reboot
from camrig.bench.faults.camera.resolution_change import ResolutionChange as ResolutionChange
from camrig.bench.faults.camera.rtp_loss import RtpLoss as RtpLoss
from camrig.bench.faults.camera.stall import Stall as Stall
from camrig.bench.faults.camera.timestamp_jump import TimestampJump as TimestampJump
