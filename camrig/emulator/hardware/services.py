"""DHCP and DNS on the routers of zones that have devices. Faults cut them off too."""

import selectors
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Network

from scapy.layers.dhcp import BOOTP, DHCP
from scapy.layers.dns import DNS, DNSRR

from camrig.emulator.channel import Channel, Done
from camrig.emulator.plan import Plan, Zone
from camrig.netns import namespace

_DHCP_SERVER, _DHCP_CLIENT, _DNS, _SO_NO_CHECK = 67, 68, 53, 11
_DISCOVER, _OFFER, _REQUEST, _ACK, _NAK = 1, 2, 3, 5, 6  # RFC 2132, section 9.6
_LEASE = 120  # seconds; short, so that a device soon asks a later rig, or its usual network
_SHORTEST_BOOTP = 300  # RFC 1542, section 2.1
_A, _NO_SUCH_NAME = 1, 3
_EVERYBODY, _NOBODY = "255.255.255.255", "0.0.0.0"

Address = tuple[str, int]
Answer = tuple[bytes, Address] | None


def lease(zone: Zone, addresses: dict[str, str], data: bytes, _: Address) -> Answer:
    """`addresses` is by MAC. Nobody else gets an answer, not even a refusal."""
    request = BOOTP(data)
    address = addresses.get(request.chaddr[:6].hex(":"))
    if address is None or DHCP not in request:
        return None
    options = {each[0]: each[1] for each in request[DHCP].options if isinstance(each, tuple)}
    if options.get("message-type") == _DISCOVER:
        kind = _OFFER
    elif options.get("message-type") == _REQUEST:
        kind = _ACK if options.get("requested_addr", request.ciaddr) == address else _NAK
    else:
        return None
    reply = BOOTP(op=2, xid=request.xid, flags=request.flags, chaddr=request.chaddr)
    given: list[object] = [("message-type", kind), ("server_id", zone.gateway)]
    if kind != _NAK:
        reply.yiaddr, reply.ciaddr = address, request.ciaddr
        given += [("lease_time", _LEASE), ("subnet_mask", str(IPv4Network(zone.subnet).netmask))]
        given += [("router", zone.gateway), ("name_server", zone.gateway)]
    to = address if request.ciaddr == address else _EVERYBODY
    message = bytes(reply / DHCP(options=[*given, "end"]))
    return message.ljust(_SHORTEST_BOOTP, b"\0"), (to, _DHCP_CLIENT)


def resolve(addresses: dict[bytes, str], data: bytes, sender: Address) -> Answer:
    """`addresses` is by name, in lower case and with the final dot."""
    query = DNS(data)
    if query.qr or not query.qd:
        return None
    question = query.qd[0]
    reply = DNS(id=query.id, qr=1, aa=1, rd=query.rd, ra=1, qd=[question])
    if (address := addresses.get(question.qname.lower())) is None:
        reply.rcode = _NO_SUCH_NAME
    elif question.qtype == _A:
        reply.an = [DNSRR(rrname=question.qname, ttl=_LEASE, rdata=address)]
    return bytes(reply), sender


def _bound(address: str, port: int) -> socket.socket:
    sock = socket.socket(type=socket.SOCK_DGRAM)
    # Without checksums: a client on a raw socket may reject one that was left to be offloaded.
    for option in (socket.SO_REUSEADDR, socket.SO_BROADCAST, _SO_NO_CHECK):
        sock.setsockopt(socket.SOL_SOCKET, option, 1)
    sock.bind((address, port))
    return sock


def serve(plan: Plan, spaces: dict[str, int], channel: Channel) -> None:
    """Until the rig ends. The init's one request says that the routers have their addresses."""
    channel.send(Done())
    channel.receive(None)
    names = {f"{node.name.lower()}.".encode(): node.address for node in plan.nodes}
    selector = selectors.DefaultSelector()
    for zone in plan.zones:
        if leases := {each.mac: each.address for each in plan.devices if each.zone == zone.name}:
            with namespace.inside(spaces[zone.name]):
                dns, dhcp = _bound(zone.gateway, _DNS), _bound(zone.gateway, _DHCP_SERVER)
                broadcasts = _bound(_NOBODY, _DHCP_SERVER)
            selector.register(dns, selectors.EVENT_READ, (dns, dns, partial(resolve, names)))
            for sock in (dhcp, broadcasts):
                # The address that a broadcast is sent from is what picks its interface.
                answering = sock, dhcp, partial(lease, zone, leases)
                selector.register(sock, selectors.EVENT_READ, answering)
    channel.send(Done())
    while True:
        for key, _ in selector.select():
            _answer(*key.data)


def _answer(
    inlet: socket.socket, outlet: socket.socket, respond: Callable[[bytes, Address], Answer]
) -> None:
    with suppress(Exception):  # scapy raises all sorts, and a device may send anything
        if answer := respond(*inlet.recvfrom(2048)):
            outlet.sendto(*answer)
