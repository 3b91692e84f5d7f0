"""Cameras' standing misbehaviours. Every module here is loaded, and its quirks list themselves."""

from importlib import import_module
from pkgutil import iter_modules

from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirk import Quirk as Quirk

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def quirks_of(model: type[CameraModel], others: list[str]) -> list[type[Quirk]]:
    return [Quirk.named(name) for name in dict.fromkeys([*model.quirks, *others])]
