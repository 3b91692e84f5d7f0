"""Virtual machines on Debian's stock kernel, which is fetched once and never installed."""

import fcntl
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support import require

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "camrig-tests")
QEMU = "qemu-system-x86_64"


def stock_kernel():
    """The directory that the kernel's package was unpacked in."""
    unpacked = CACHE / "kernel"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not unpacked.exists():
            shutil.rmtree(work := CACHE / "unpacking", ignore_errors=True)
            work.mkdir()
            depends = [require("apt-cache"), "depends", "linux-image-amd64"]
            listing = subprocess.run(depends, capture_output=True, text=True).stdout
            if not (package := re.search(r"linux-image-\d\S+", listing)):
                raise RuntimeError("apt knows no linux-image-amd64: run `apt-get update` on Debian")
            fetch = ["apt-get", "-qq", "-o", "Acquire::Retries=6", "download", package[0]]
            subprocess.run(fetch, cwd=work, check=True)
            subprocess.run(["dpkg", "-x", next(work.glob("*.deb")), work / "root"], check=True)
            (work / "root").rename(unpacked)
            shutil.rmtree(work)
    return unpacked


def _modules(kernel, names):
    """Each module's code, after that of those it depends on."""
    paths = {path.name.split(".")[0].replace("-", "_"): path for path in kernel.rglob("*.ko*")}
    found = {}

    def add(name):
        if name in paths and name not in found:  # the others are built in
            code = paths[name].read_bytes()
            code = lzma.decompress(code) if paths[name].suffix == ".xz" else code
            for earlier in re.search(rb"depends=([^\0]*)", code)[1].decode().split(","):
                add(earlier.replace("-", "_"))
            found[name] = code

    for name in names:
        add(name)
    return found


def guest(directory, script, modules, *options):
    """The command line of a machine that loads the modules, runs a busybox script and ends."""
    kernel, root = stock_kernel(), directory / "initramfs"
    for name in ("bin", "dev", "proc", "sys", "mnt"):
        (root / name).mkdir(parents=True)
    shutil.copy(require("busybox"), root / "bin")
    lines = ["#!/bin/busybox sh", "/bin/busybox --install -s /bin"]
    lines += ["mount -t proc proc /proc", "mount -t sysfs sys /sys", "mount -t devtmpfs dev /dev"]
    for name, code in _modules(kernel, ["virtio_pci", "virtio_net", *modules]).items():
        (root / f"{name}.ko").write_bytes(code)
        lines.append(f"insmod /{name}.ko")
    (root / "init").write_text("\n".join([*lines, script]))
    (root / "init").chmod(0o755)
    pack = "find . | busybox cpio -o -H newc > ../initrd"
    subprocess.run(pack, shell=True, cwd=root, check=True, capture_output=True)
    return [
        *(require(QEMU), "-accel", "tcg", "-nodefaults", "-display", "none", "-no-reboot"),
        *("-kernel", str(next(kernel.glob("boot/vmlinuz-*"))), "-initrd", f"{directory}/initrd"),
        *("-append", "console=ttyS0 quiet panic=-1 mitigations=off", *options),
    ]
