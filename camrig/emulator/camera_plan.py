"""A camera with every choice made: what a farm is told to emulate."""

from camrig.emulator.node import Node


class Camera(Node, frozen=True, kw_only=True):
    number: int  # its place among all the rig's cameras, from 0
    clip: str  # the encoded footage, a file in the cache
