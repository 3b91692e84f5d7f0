from msgspec import Struct


class Event(Struct, kw_only=True, tag=True, tag_field="event"):
    at: float = 0.0  # CLOCK_MONOTONIC, which every process in the rig shares; 0 means now
