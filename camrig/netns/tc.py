"""Netlink requests for traffic control: queueing disciplines and filters."""

from collections.abc import Callable
from functools import lru_cache
from socket import htons
from typing import Any

from pyroute2.netlink import NLM_F_CREATE, nla, nlmsg, rtnl
from pyroute2.netlink.rtnl.tcmsg import sched_bpf, sched_tbf, tcmsg
from pyroute2.netlink.rtnl.tcmsg.common_act import get_tca_action

from camrig.netns import bpf
from camrig.netns.netlink import Number, encode, nested, stencil
from camrig.netns.shape import FRAME, Shape

INGRESS, EGRESS = 0xFFFFFFF2, 0xFFFFFFF3
MAX_RATE = 8 * (2**32 - 1)  # the kernel's field is bytes a second in 32 bits
BURST_TIME = 0.004  # a bucket's tokens, in seconds: enough to ride out a late timer
_BUCKET, _UNDER_BUCKET, _NETEM, _CLSACT = 0x10000, 0x10001, 0x20000, 0xFFFF0000
_TICKS = 1e9 / 64  # a second of the packet scheduler's clock
_CERTAIN = 2**32 - 1
_ETH_P_ALL, _ETHERNET = 3, 1
_ONE_FRAME = FRAME + 100
_BOUNDLESS = 2**54  # a rate at which the kernel rounds any packet's time down to nothing
_KIND_AND_OPTIONS = (("TCA_UNSPEC", "none"), ("TCA_KIND", "asciiz"), ("TCA_OPTIONS", "Options"))


class _BucketMessage(nlmsg):  # type: ignore[misc]
    """pyroute2 lacks the attributes that give a bucket's rate and burst exactly."""

    class Options(nla):  # type: ignore[misc]
        nla_map = (
            (1, "TCA_TBF_PARMS", "tbf_parms"),
            (4, "TCA_TBF_RATE64", "uint64"),
            (6, "TCA_TBF_BURST", "uint32"),
        )
        tbf_parms = sched_tbf.options.tbf_parms

    fields = tcmsg.fields
    nla_map = _KIND_AND_OPTIONS


def _qdisc(
    index: int, parent: int, handle: int, kind: str, message: type = tcmsg, **options: Any
) -> bytes:
    # Naming the handle, without NLM_F_EXCL, changes a qdisc in place and keeps what it holds.
    return encode(
        message,
        rtnl.RTM_NEWQDISC,
        NLM_F_CREATE,
        index=index,
        parent=parent,
        handle=handle,
        TCA_KIND=kind,
        **options,
    )


@lru_cache(maxsize=256)
def _bucket_stencil(rate: int, burst: int, limit: int) -> Callable[[int], bytes]:
    parameters = {
        "rate": min(rate // 8, _CERTAIN),
        "rate___reserved": _ETHERNET,  # the link layer; given, the kernel needs no rate table
        "limit": min(limit, _CERTAIN),
    }

    @stencil
    def build(index: Number) -> bytes:
        options = nested(TCA_TBF_PARMS=parameters, TCA_TBF_RATE64=rate // 8, TCA_TBF_BURST=burst)
        return _qdisc(index, rtnl.TC_H_ROOT, _BUCKET, "tbf", _BucketMessage, TCA_OPTIONS=options)

    return build


def _limit(shape: Shape) -> int:
    """Without a buffer, a bucket holds 50 ms, or ten frames."""
    return shape.buffer or max((shape.rate or MAX_RATE) // 8 // 20, 10 * FRAME)


def burst(shape: Shape) -> int:
    """The largest packet that the shape's bucket takes whole. A larger one is cut up."""
    # Keeping it within the buffer stops an offloaded packet from being dropped whole.
    tokens = int((shape.rate or MAX_RATE) / 8 * BURST_TIME)
    return max(min(tokens, _limit(shape)), _ONE_FRAME)


def bucket(index: int, shape: Shape) -> bytes:
    """A token bucket at the shape's rate."""
    return _bucket_stencil(shape.rate or MAX_RATE, burst(shape), _limit(shape))(index)


def open_bucket(index: int, shape: Shape) -> bytes:
    """A bucket that cuts packets up as the shape's would, and holds none back.

    A bucket whose burst shrinks below a packet that it holds is stuck for good. This one lets such
    packets out first.
    """
    return _bucket_stencil(_BOUNDLESS, burst(shape), _CERTAIN)(index)


@lru_cache(maxsize=256)
def _netem_stencil(shape: Shape) -> Callable[[int], bytes]:
    # Its default of 1000 packets would turn delay into loss. Small packets are the worst case.
    in_flight = MAX_RATE / 8 * (shape.delay + shape.jitter)
    options = {
        "delay": round(shape.delay * _TICKS),
        "jitter": round(shape.jitter * _TICKS),
        "limit": min(1_000_000 + int(in_flight / 100), _CERTAIN),
        "loss": round(shape.loss * _CERTAIN),
        "duplicate": round(shape.duplicate * _CERTAIN),
        "gap": int(shape.reorder > 0),
        # netem keeps attributes that a change omits. With a rate, jitter keeps packets in order.
        **nested(
            TCA_NETEM_REORDER={"prob_reorder": round(shape.reorder * _CERTAIN)},
            TCA_NETEM_RATE={"rate": _CERTAIN},
        ),
    }

    @stencil
    def build(index: Number) -> bytes:
        return _qdisc(index, _UNDER_BUCKET, _NETEM, "netem", TCA_OPTIONS=options)

    return build


def netem(index: int, shape: Shape) -> bytes:
    """netem under a bucket that limits nothing, and only cuts offloaded packets up if need be."""
    # Changing a bucket with a limit of 0 leaves its child alone.
    cutter = _bucket_stencil(_BOUNDLESS, _ONE_FRAME if shape.per_packet else 10**7, 0)
    return cutter(index) + _netem_stencil(shape)(index)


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
    nla_map = _KIND_AND_OPTIONS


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


@stencil
def undivert(index: Number) -> bytes:
    return _filter(index, EGRESS, 2, bpf.MATCH_NONE)
