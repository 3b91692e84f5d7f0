"""What all the cameras of a farm have in common."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

from camrig.emulator.farm.loop import Loop
from camrig.emulator.farm.reporter import Reporter
from camrig.emulator.farm.responder import Responder
from camrig.emulator.farm.taking import Takings
from camrig.firmware_stubs import containers
from camrig.firmware_stubs.clip import Clip
from camrig.firmware_stubs.rtp import Packetiser


class Shared:
    def __init__(self, loop: Loop, reporter: Reporter, takings: Takings) -> None:
        self.loop, self.reporter, self.takings = loop, reporter, takings
        self.clip = cache(lambda path: Clip(Path(path)))
        self.container = cache(containers.for_http)
        self.packetiser: Callable[..., Packetiser] = cache(Packetiser)
        self.responders: defaultdict[str, dict[str, Responder]] = defaultdict(dict)  # by zone
