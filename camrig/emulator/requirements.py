"""What a rig needs of the machine, and the fix when it is missing."""

import errno
import math
import os
import resource
from pathlib import Path

from camrig.emulator.plan import Plan
from camrig.errors import RigError

_FILES_FOR_A_CAMERA = 8  # in its farm: a namespace, listeners, and sockets for a client or two
FILES_FOR_A_NODE = 2  # the init holds its namespace; the wire, an outlet for each direction
_CAMERAS_IN_A_FARM = 1200  # beyond this, one process runs short of time before the machine does
_SPARE_FILES = 100
_IN_A_CONTAINER = (
    "In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`."
)


def raise_open_files(plan: Plan) -> int:
    """Raises the soft limit to the hard one, and returns what it was."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = FILES_FOR_A_NODE * len(plan.nodes) + 2 * len(plan.processes) + _SPARE_FILES
    if hard < needed:
        raise RigError(
            f"this rig needs {needed} open files, and the hard limit is {hard}. An administrator "
            f"can raise it with the line `* hard nofile {max(needed, 524288)}` in "
            "/etc/security/limits.conf (in Docker, `--ulimit nofile=524288`); then log in again."
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return soft


def farms_needed(plan: Plan) -> int:
    """Enough to share the work between the cores, and for each to stay within its open files."""
    room = resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 2 * len(plan.hosts) - _SPARE_FILES
    cameras = len(plan.cameras)
    for_time = min(math.ceil(cameras / _CAMERAS_IN_A_FARM), len(os.sched_getaffinity(0)))
    return max(for_time, math.ceil(cameras / max(room // _FILES_FOR_A_CAMERA, 1)))


def _sysctl(name: str) -> str | None:
    path = Path("/proc/sys", name.replace(".", "/"))
    return path.read_text().strip() if path.exists() else None


def _fix(error: OSError) -> str:
    def sysctl(setting: str) -> str:
        return f"An administrator can allow it with `sudo sysctl -w {setting}`."

    if error.errno == errno.ENOSPC and "unshare" in str(error):
        return "The machine's limit on namespaces is zero or used up. " + sysctl(
            "user.max_user_namespaces=65536 user.max_net_namespaces=65536"
        )
    if error.errno in (errno.EPERM, errno.EACCES):
        if _sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
            setting = "kernel.apparmor_restrict_unprivileged_userns=0"
            return f"AppArmor keeps user namespaces powerless. {sysctl(setting)}"
        if _sysctl("kernel.unprivileged_userns_clone") == "0":
            setting = "kernel.unprivileged_userns_clone=1"
            return f"User namespaces are for root only. {sysctl(setting)}"
        return f"Something, such as a container or a chroot, forbids it. {_IN_A_CONTAINER}"
    if error.errno in (errno.EOPNOTSUPP, errno.ENOENT) and "netlink" in str(error):
        return (
            "The kernel lacks a module. An administrator can load them with "
            "`sudo modprobe -a veth bridge sch_tbf sch_ingress cls_bpf act_mirred`."
        )
    if error.errno in (errno.ENOSYS, errno.EINVAL):
        return (
            f"A rig needs Linux 5.8 or later, with user namespaces; this is {os.uname().release}."
        )
    return "`camrig doctor` tries each part in turn."


def explain(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"this machine cannot run a rig: {error.strerror or error}. {_fix(error)}"
    return f"the rig broke: {error}"
