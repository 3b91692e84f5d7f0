"""Classic BPF programs that drop packets by their IPv4 addresses."""

import struct
from collections.abc import Iterable
from socket import inet_aton

INSTRUCTION = struct.Struct("HBBI")
_MOST = 4096  # BPF_MAXINSNS
_LOAD_WORD, _LOAD_HALF, _RETURN = 0x20, 0x28, 0x06
_JUMP, _IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST = 0x05, 0x15, 0x25, 0x35
_ETHERTYPE, _SOURCE, _DESTINATION = 12, 26, 30  # offsets in an Ethernet frame
_SHOT, _NEXT_FILTER = 2, 0xFFFFFFFF

Code = list[tuple[int, int, int, int]]
Ranges = tuple[tuple[int, int], ...]
ANYWHERE: Ranges = ((0, 0xFFFFFFFF),)


def _assemble(code: Code) -> bytes:
    if len(code) > _MOST:
        raise OSError(f"too many separate address ranges for one filter ({_MOST // 3} at most)")
    return b"".join(INSTRUCTION.pack(*instruction) for instruction in code)


DROP_ALL = _assemble([(_RETURN, 0, 0, _SHOT)])
DROP_NONE = MATCH_ALL = _assemble([(_RETURN, 0, 0, _NEXT_FILTER)])


def ranges(addresses: Iterable[str]) -> Ranges:
    spans: list[tuple[int, int]] = []
    for number in sorted({int.from_bytes(inet_aton(address)) for address in addresses}):
        first = spans.pop()[0] if spans and spans[-1][1] == number - 1 else number
        spans.append((first, number))
    return tuple(spans)


def _when(offset: int, spans: Ranges, then: Code) -> Code:
    code: Code = [(_LOAD_WORD, 0, 0, offset)]
    for done, (first, last) in enumerate(spans, 1):
        to_then = 3 * (len(spans) - done) + 1  # a conditional jump reaches only 255 ahead
        code += [(_IF_AT_LEAST, 0, 2, first), (_IF_ABOVE, 1, 0, last), (_JUMP, 0, 0, to_then)]
    return [*code, (_JUMP, 0, 0, len(then)), *then]


def drop(rules: Iterable[tuple[Ranges, Ranges]]) -> bytes:
    """Drops a packet whose source and destination are both in one of the rules."""
    code: Code = [(_LOAD_HALF, 0, 0, _ETHERTYPE), (_IF_EQUAL, 1, 0, 0x0800)]
    code.append((_RETURN, 0, 0, _NEXT_FILTER))
    for sources, destinations in rules:
        shoot = _when(_DESTINATION, destinations, [(_RETURN, 0, 0, _SHOT)])
        code += _when(_SOURCE, sources, shoot)
    return _assemble([*code, (_RETURN, 0, 0, _NEXT_FILTER)])
