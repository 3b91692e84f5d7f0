"""Whether an MPEG transport stream (ITU-T H.222.0) stops between two frames or inside one."""

_PACKET = 188
_LONG = 0xFF00  # a PES packet near its greatest length may be the first of several for one frame


def _stuffed(adaptation: bytes) -> bool:
    """2.4.3.5: this is how the last piece of a PES packet fills its transport packet."""
    return adaptation[:1] in (b"", b"\0") or adaptation.endswith(b"\xff\xff")


def ends_whole(data: bytes, pid: int) -> bool:
    """`data` begins at a packet. False also where nothing shows it."""
    missing: int | None = None  # of the last PES packet, if it states its length
    whole = unstated = False
    for at in range(0, len(data) - _PACKET + 1, _PACKET):
        packet = data[at : at + _PACKET]
        if packet[0] != 0x47:
            return False
        if int.from_bytes(packet[1:3]) & 0x1FFF != pid or not packet[3] & 0x10:
            continue
        adapted = bool(packet[3] & 0x20)
        payload = packet[5 + packet[4] if adapted else 4 :]
        if packet[1] & 0x40:
            length = int.from_bytes(payload[4:6])
            missing, unstated = length + 6 if 0 < length < _LONG else None, not length
        if missing is None:
            whole = unstated and adapted and _stuffed(packet[5 : 5 + packet[4]])
        else:
            missing -= len(payload)
            whole = missing == 0
    return whole
