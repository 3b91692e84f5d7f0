"""Classic BPF programs that pick packets by their addresses."""

import ctypes
import socket
import struct
from collections.abc import Iterable

INSTRUCTION = struct.Struct("HBBI")
_SO_ATTACH_FILTER = 26
_MOST = 4096  # BPF_MAXINSNS
_LOAD_WORD, _LOAD_HALF, _RETURN = 0x20, 0x28, 0x06
_JUMP, _IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST = 0x05, 0x15, 0x25, 0x35
_SENDER, _ETHERTYPE, _SOURCE, _DESTINATION = 6, 12, 26, 30  # offsets in an Ethernet frame
_SHOT, _NEXT_FILTER, _NO_MATCH = 2, 0xFFFFFFFF, 0
_HEADERS = 128  # bytes: room for Ethernet, IP with options, and TCP

Code = list[tuple[int, int, int, int]]
Ranges = tuple[tuple[int, int], ...]
Rule = tuple[Ranges, Ranges]  # sources and destinations
ANYWHERE: Ranges = ((0, 0xFFFFFFFF),)


def _assemble(code: Code) -> bytes:
    if len(code) > _MOST:
        raise OSError(f"too many separate address ranges for one filter ({_MOST // 3} at most)")
    return b"".join(INSTRUCTION.pack(*instruction) for instruction in code)


DROP_ALL = _assemble([(_RETURN, 0, 0, _SHOT)])
DROP_NONE = MATCH_ALL = _assemble([(_RETURN, 0, 0, _NEXT_FILTER)])
MATCH_NONE = _assemble([(_RETURN, 0, 0, _NO_MATCH)])


def ranges(addresses: Iterable[str]) -> Ranges:
    spans: list[tuple[int, int]] = []
    for number in sorted({int.from_bytes(socket.inet_aton(address)) for address in addresses}):
        first = spans.pop()[0] if spans and spans[-1][1] == number - 1 else number
        spans.append((first, number))
    return tuple(spans)


def _when(offset: int, spans: Ranges, then: Code) -> Code:
    code: Code = [(_LOAD_WORD, 0, 0, offset)]
    for done, (first, last) in enumerate(spans, 1):
        to_then = 3 * (len(spans) - done) + 1  # a conditional jump reaches only 255 ahead
        code += [(_IF_AT_LEAST, 0, 2, first), (_IF_ABOVE, 1, 0, last), (_JUMP, 0, 0, to_then)]
    return [*code, (_JUMP, 0, 0, len(then)), *then]


def _judge(rules: Iterable[Rule], matched: int, otherwise: int) -> bytes:
    code: Code = [(_LOAD_HALF, 0, 0, _ETHERTYPE), (_IF_EQUAL, 1, 0, 0x0800)]
    code.append((_RETURN, 0, 0, otherwise))
    for sources, destinations in rules:
        verdict = _when(_DESTINATION, destinations, [(_RETURN, 0, 0, matched)])
        code += _when(_SOURCE, sources, verdict)
    return _assemble([*code, (_RETURN, 0, 0, otherwise)])


def drop(rules: Iterable[Rule]) -> bytes:
    """Drops a packet whose source and destination are both in one of the rules."""
    return _judge(rules, _SHOT, _NEXT_FILTER)


def drop_unless_from(mac: str) -> bytes:
    high, low = struct.unpack("!HI", bytes.fromhex(mac.replace(":", "")))
    code: Code = [(_LOAD_HALF, 0, 0, _SENDER), (_IF_EQUAL, 0, 3, high)]
    code += [(_LOAD_WORD, 0, 0, _SENDER + 2), (_IF_EQUAL, 0, 1, low)]
    return _assemble([*code, (_RETURN, 0, 0, _NEXT_FILTER), (_RETURN, 0, 0, _SHOT)])


def keep_headers(sock: socket.socket, rules: Iterable[Rule]) -> None:
    """A packet socket receives only the headers, and only of the packets that `drop` would drop."""
    program = _judge(rules, _HEADERS, _NO_MATCH)
    memory = ctypes.create_string_buffer(program)
    where = struct.pack("HP", len(program) // INSTRUCTION.size, ctypes.addressof(memory))
    sock.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, where)
