"""Families of classes that a scenario picks from by name: camera models and quirks."""

import importlib.util
import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

from camrig.errors import suggest


class Listed:
    """A subclass joins its family by having a `name` of its own."""

    noun: ClassVar[str]
    family: ClassVar[dict[str, Any]]
    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            if (known := cls.family.get(cls.name)) and _is_ours(known):
                raise ValueError(f'camrig already has a {cls.noun} "{cls.name}": choose another')
            cls.family[cls.name] = cls

    @classmethod
    def named(cls, name: str) -> type[Self]:
        if name not in cls.family:
            raise ValueError(f'no {cls.noun} "{name}"; {suggest(name, sorted(cls.family))}')
        found: type[Self] = cls.family[name]
        return found

    @classmethod
    def summary(cls) -> str:
        return first_paragraph(cls)


def first_paragraph(kind: type) -> str:
    """Of its own docstring, on one line."""
    return " ".join(inspect.cleandoc(kind.__doc__ or "").split("\n\n")[0].split())


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("camrig.firmware_stubs.")


def sources(kinds: Iterable[type[Listed]]) -> dict[str, str]:
    """By module, the files that another process must `load` to have those classes."""
    found = {}
    for kind in kinds:
        if not _is_ours(kind):
            path = getattr(sys.modules.get(kind.__module__), "__file__", None)
            if not path or kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
                raise ValueError(
                    f'the cameras cannot load the {kind.noun} "{kind.name}": '
                    "define it at the top level of a file that is listed under `plugins`"
                )
            found[kind.__module__] = path
    return found


def load(files: Mapping[str, str]) -> None:
    for name, path in files.items():
        if name not in sys.modules:
            run_file(name, path)


def run_file(name: str, path: str) -> None:
    """As the module of that name, whether or not it has been run before."""
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
