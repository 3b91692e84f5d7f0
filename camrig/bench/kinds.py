"""Families of models that a file picks from by name: faults and checks."""

import inspect
from typing import Any, ClassVar, Self

from camrig.emulator.model import Mistake, Model
from camrig.errors import suggest
from camrig.firmware_stubs.catalogue import first_paragraph


class Kind(Model):
    """A subclass joins its family by giving the family's key a default: `fault = "stall"`."""

    key: ClassVar[str]
    family: ClassVar[dict[str, Any]]

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        name = cls.model_fields[cls.key].default
        if cls.key in inspect.get_annotations(cls) and isinstance(name, str):
            known = cls.family.get(name)
            if (
                known
                and known.__module__.startswith("camrig.")
                and known.__module__ != cls.__module__
            ):
                raise ValueError(f'camrig already has a {cls.key} "{name}": choose another name')
            cls.family[name] = cls

    @classmethod
    def named(cls, name: object) -> type[Self]:
        if not isinstance(name, str) or name not in cls.family:
            raise Mistake(
                f'no {cls.key} "{name}"; {suggest(str(name), sorted(cls.family))}', cls.key
            )
        kind: type[Self] = cls.family[name]
        return kind

    @classmethod
    def pick(cls, data: Any, context: Any = None) -> Self:
        """The member of the family that a mapping describes."""
        if isinstance(data, cls):
            return data
        if not isinstance(data, dict) or cls.key not in data:
            example = min(cls.family)
            raise ValueError(f"say which {cls.key} this is, as in {{{cls.key}: {example}, ...}}")
        return cls.named(data[cls.key]).model_validate(data, context=context)

    @classmethod
    def summary(cls) -> str:
        return first_paragraph(cls)
