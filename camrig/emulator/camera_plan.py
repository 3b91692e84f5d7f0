"""A camera with every choice made: what a farm is told to emulate."""

from camrig.emulator.node import Node


class Camera(Node, frozen=True, kw_only=True):
    number: int  # its place among all the rig's cameras, from 0
    clips: list[str] = []  # files in the cache: the main stream's footage, and the sub stream's
    port: int = 80  # of its web server
    model: str = "generic"
    password: str | None = None
    auth: str | None = None  # how it asks for the password, if not as its model does
    audio: str | None = None
    quirks: list[str] = []  # besides its model's
    plugins: dict[str, str] = {}  # module -> file, for the models and quirks that are a user's
