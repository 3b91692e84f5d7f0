"""What a program under test gives up."""

import os

from camrig.netns import libc

NODE_NAMESPACES = (
    libc.CLONE_NEWNS | libc.CLONE_NEWPID | libc.CLONE_NEWNET | libc.CLONE_NEWUTS | libc.CLONE_NEWIPC
)
# An ordinary user's programs get no capability at all. Root's keep what a container's do, to own
# files and change user: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP,
# NET_BIND_SERVICE, NET_RAW, SYS_CHROOT, AUDIT_WRITE and SETFCAP.
_KEPT = {0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 29, 31}
_NICENESS = 10  # so that a busy program cannot make the cameras late


def confine() -> None:
    """Applies to whatever this thread goes on to execute."""
    with open("/proc/sys/kernel/cap_last_cap") as last:
        for capability in set(range(int(last.read()) + 1)) - _KEPT:
            libc.prctl(libc.PR_CAPBSET_DROP, capability)
    os.nice(_NICENESS)


def environment(variables: dict[str, str]) -> dict[str, str]:
    """Ours with the rig's variables, less the proxies, which cannot be reached from inside."""
    proxies = ("http_proxy", "https_proxy", "all_proxy")
    kept = {name: value for name, value in os.environ.items() if name.lower() not in proxies}
    return kept | variables | {"PATH": os.pathsep.join([variables["PATH"], *os.get_exec_path()])}
