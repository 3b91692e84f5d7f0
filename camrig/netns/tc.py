"""Netlink requests for traffic control: queueing disciplines and filters."""

from collections.abc import Callable
from functools import cache, lru_cache
from socket import htons
from typing import Any

from pyroute2.netlink import NLM_F_CREATE, nla, nlmsg, rtnl
from pyroute2.netlink.rtnl.tcmsg import sched_bpf, tcmsg
from pyroute2.netlink.rtnl.tcmsg.common_act import get_tca_action

from camrig.netns import bpf
from camrig.netns.netlink import Number, encode, nested, stencil
from camrig.netns.shape import FRAME, Shape

INGRESS, EGRESS = 0xFFFFFFF2, 0xFFFFFFF3
MAX_RATE = 8 * (2**32 - 1)  # the kernel's field is bytes a second in 32 bits
_BUCKET, _UNDER_BUCKET, _NETEM, _CLSACT = 0x10000, 0x10001, 0x20000, 0xFFFF0000
_TICKS = 1e9 / 64  # a second of the packet scheduler's clock
_CERTAIN = 2**32 - 1
_ETH_P_ALL, _ETHERNET = 3, 1


def _qdisc(index: int, parent: int, handle: int, kind: str, **options: Any) -> bytes:
    # Naming the handle, without NLM_F_EXCL, changes a qdisc in place and keeps what it holds.
    return encode(
        tcmsg,
        rtnl.RTM_NEWQDISC,
        NLM_F_CREATE,
        index=index,
        parent=parent,
        handle=handle,
        TCA_KIND=kind,
        **options,
    )


@cache
def _bucket_stencil(rate: int, burst: int, limit: int) -> Callable[[int], bytes]:
    parameters = {
        "rate": max(rate // 8, 1),
        "rate___reserved": _ETHERNET,  # the link layer; given, the kernel needs no rate table
        "limit": min(limit, _CERTAIN),
        "buffer": min(round(burst * 8 / rate * _TICKS) + 1, _CERTAIN),
    }

    @stencil
    def build(index: Number) -> bytes:
        options = nested(TCA_TBF_PARMS=parameters)
        return _qdisc(index, rtnl.TC_H_ROOT, _BUCKET, "tbf", TCA_OPTIONS=options)

    return build


def bucket(index: int, shape: Shape) -> bytes:
    """A token bucket at the shape's rate. Without a buffer it holds 50 ms, or ten frames."""
    rate = shape.rate or MAX_RATE
    limit = shape.buffer or max(rate // 8 // 20, 10 * FRAME)
    # 4 ms of tokens ride out a late timer. An offloaded packet above the burst is cut up, so
    # keeping the burst within the buffer stops such a packet from being dropped whole.
    burst = max(min(rate // 8 // 250, limit), FRAME + 100)
    return _bucket_stencil(rate, burst, limit)(index)


def netem(index: int, shape: Shape) -> bytes:
    """netem under a bucket that limits nothing, and only cuts offloaded packets up if need be."""
    # Its default of 1000 packets would turn delay into loss. Small packets are the worst case.
    in_flight = (shape.rate or 10**10) / 8 * (shape.delay + shape.jitter)
    options = {
        "delay": round(shape.delay * _TICKS),
        "jitter": round(shape.jitter * _TICKS),
        "limit": min(10_000 + int(in_flight / 100), _CERTAIN),
        "loss": round(shape.loss * _CERTAIN),
        "duplicate": round(shape.duplicate * _CERTAIN),
        "gap": int(shape.reorder > 0),
        # netem keeps attributes that a change omits. With a rate, jitter keeps packets in order.
        **nested(
            TCA_NETEM_REORDER={"prob_reorder": round(shape.reorder * _CERTAIN)},
            TCA_NETEM_RATE={"rate": _CERTAIN},
        ),
    }
    burst = FRAME + 100 if shape.per_packet else 10**7
    # Changing a bucket with a limit of 0 leaves its child alone.
    return _bucket_stencil(MAX_RATE, burst, 0)(index) + _qdisc(
        index, _UNDER_BUCKET, _NETEM, "netem", TCA_OPTIONS=options
    )


@stencil
def hooks(index: Number) -> bytes:
    """Gives the interface the INGRESS and EGRESS hooks that filters hang on."""
    return _qdisc(index, rtnl.TC_H_CLSACT, _CLSACT, "clsact")


class _FilterMessage(nlmsg):  # type: ignore[misc]
    """pyroute2 has the wrong types for a classic BPF program."""

    class Options(nla):  # type: ignore[misc]
        nla_map = (
            (1, "TCA_BPF_ACT", "bpf_act"),
            (4, "TCA_BPF_OPS_LEN", "uint16"),
            (5, "TCA_BPF_OPS", "cdata"),
            (8, "TCA_BPF_FLAGS", "uint32"),
        )
        bpf_act = sched_bpf.options.bpf_act

    fields = tcmsg.fields
    nla_map = (("TCA_UNSPEC", "none"), ("TCA_KIND", "asciiz"), ("TCA_OPTIONS", "Options"))


def _filter(index: int, hook: int, priority: int, program: bytes, **options: Any) -> bytes:
    # Classic BPF is the one classifier that can drop by itself, and it needs no privilege.
    return encode(
        _FilterMessage,
        rtnl.RTM_NEWTFILTER,
        NLM_F_CREATE,
        index=index,
        parent=hook,
        handle=1,
        info=priority << 16 | htons(_ETH_P_ALL),
        TCA_KIND="bpf",
        TCA_OPTIONS=nested(
            TCA_BPF_OPS_LEN=len(program) // bpf.INSTRUCTION.size, TCA_BPF_OPS=program, **options
        ),
    )


@lru_cache(maxsize=64)
def _gate_stencil(hook: int, program: bytes) -> Callable[[int], bytes]:
    @stencil
    def build(index: Number) -> bytes:
        return _filter(index, hook, 1, program, TCA_BPF_FLAGS=sched_bpf.TCA_BPF_FLAG_ACT_DIRECT)

    return build


def gate(index: int, hook: int, program: bytes) -> bytes:
    """Sets the program that decides what the hook drops."""
    return _gate_stencil(hook, program)(index)


@stencil
def divert(index: Number, to: Number) -> bytes:
    """What leaves `index`, and its gate lets by, leaves `to` instead."""
    mirred = {"kind": "mirred", "direction": "egress", "action": "redirect", "ifindex": to}
    return _filter(index, EGRESS, 2, bpf.MATCH_ALL, TCA_BPF_ACT=get_tca_action({"action": mirred}))
