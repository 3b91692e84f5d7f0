"""The closed set of things that a fault can do to a rig, as plain data.

The init holds effects by owner and applies their union, so no effect needs an undo.
"""

from camrig.emulator.effects.base import Effect as Effect
from camrig.emulator.effects.camera import *
from camrig.emulator.effects.rig import *

AnyEffect = AnyCameraEffect | AnyRigEffect
