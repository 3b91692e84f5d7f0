import os
import socket

import pytest

from camrig.netns import namespace
from tests.emulator.hardware.lab import MAC, ip


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    """The test, and all that it starts, take an empty namespace for the machine's network."""
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("devices need root")
    monkeypatch.chdir(tmp_path)
    with namespace.returning():
        os.close(namespace.enter_new({"ipv6/conf/default/disable_ipv6": 1}))
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        yield


@pytest.fixture
def elsewhere():
    """Another empty namespace: its descriptor, and a path to it."""
    with namespace.returning():
        space = namespace.enter_new({})
    yield space, f"/proc/{os.getpid()}/fd/{space}"
    os.close(space)


@pytest.fixture
def far_end(elsewhere):
    """The namespace of a device whose eth0 is cabled to the machine's spare0."""
    space, path = elsewhere
    ip("link add spare0 up type veth peer name eth0 address", MAC, "netns", path)
    with namespace.inside(space):
        ip("link set eth0 up")
    return space
