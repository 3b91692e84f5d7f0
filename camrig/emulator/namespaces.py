"""A network namespace for each router and node of a plan."""

import os

from camrig.emulator.plan import Plan
from camrig.netns import namespace

QUIET = {"ipv6/conf/default/disable_ipv6": 1}  # IPv6 chatter would fill the neighbour table
_ROUTER = QUIET | {
    "ipv4/ip_forward": 1,
    "ipv4/conf/all/send_redirects": 0,
    "ipv4/conf/default/send_redirects": 0,
    # A new namespace copies these from the machine.
    "ipv4/conf/all/rp_filter": 0,
    "ipv4/conf/default/rp_filter": 0,
    "bridge/bridge-nf-call-iptables": 0,
    "bridge/bridge-nf-call-arptables": 0,
}
# From Linux 6.1, a camera has a table of TCP sockets to itself. To list its few in the machine's
# table, as `reset` and `reboot` must, means walking past those of every other camera.
_CAMERAS_PARENT = {"ipv4/tcp_child_ehash_entries": 256}


def create(plan: Plan) -> dict[str, int]:
    """Descriptors by zone or node name."""
    with namespace.returning():
        switches = [zone.name for zone in plan.zones] + [device.name for device in plan.devices]
        spaces = {name: namespace.enter_new(_ROUTER) for name in switches}
        spaces |= {host.name: namespace.enter_new({}) for host in plan.hosts}
        parent = namespace.enter_new(_CAMERAS_PARENT)
        for camera in plan.cameras:
            namespace.enter(parent)
            spaces[camera.name] = namespace.enter_new({})
        os.close(parent)
        return spaces
