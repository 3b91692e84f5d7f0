"""What cameras and hosts have in common in a plan."""

from msgspec import Struct

from camrig.netns.shape import Shape


class Node(Struct, frozen=True, kw_only=True):
    name: str
    zone: str
    address: str
    mac: str
    nic: Shape = Shape()
