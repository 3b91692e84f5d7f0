from msgspec import Struct


class Effect(Struct, frozen=True, kw_only=True, tag=True, tag_field="effect", omit_defaults=True):
    lead: float = 0.0  # released this long before its fault ends
    pulse: tuple[float, float] | None = None  # in force for so long, at rest for so long, and again
