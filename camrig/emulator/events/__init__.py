"""The lines of `events.jsonl`. Changing what a field means needs a new FORMAT."""

from camrig.emulator.events.base import Event as Event
from camrig.emulator.events.camera import *
from camrig.emulator.events.rig import *

FORMAT = 1
AnyEvent = AnyCameraEvent | AnyRigEvent
