"""Whether a cable already has a DHCP server."""

import os
import select
import time
from contextlib import suppress

from camrig.netns import ring

_PATIENCE = 4.0  # dnsmasq pings an address for 3 s before it offers it
_REPEAT = 1.0
_REPLY, _BROADCAST = 2, 0x8000  # RFC 2131, section 2


def rival_server(interface: str) -> str | None:
    """The address of one that answers a DISCOVER. No lease is taken."""
    from scapy.layers.dhcp import BOOTP, DHCP
    from scapy.layers.inet import IP, UDP
    from scapy.layers.l2 import Ether

    mac, exchange = b"\x02" + os.urandom(5), int.from_bytes(os.urandom(4))
    discover = (
        Ether(src=mac.hex(":"), dst="ff:ff:ff:ff:ff:ff")
        / IP(src="0.0.0.0", dst="255.255.255.255")
        / UDP(sport=68, dport=67)
        / BOOTP(chaddr=mac, xid=exchange, flags=_BROADCAST)
        / DHCP(options=[("message-type", "discover"), "end", *["pad"] * 60])
    )
    with ring.inlet(interface) as sock:
        for _ in range(round(_PATIENCE / _REPEAT)):
            with suppress(OSError):  # there may be no carrier
                sock.send(bytes(discover))
            end = time.monotonic() + _REPEAT
            while (left := end - time.monotonic()) > 0 and select.select([sock], [], [], left)[0]:
                frame = Ether(sock.recv(2048))
                if BOOTP in frame and (frame[BOOTP].op, frame[BOOTP].xid) == (_REPLY, exchange):
                    return str(frame[IP].src)
    return None
