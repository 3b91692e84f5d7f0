"""The file system as a node sees it: the machine's, with its own /tmp, /run and names."""

import os
from collections.abc import Iterable
from pathlib import Path

from camrig.netns import libc

PRIVATE = (Path("/tmp"), Path("/run"), Path("/dev/shm"))
OWN = Path("/run/camrig")
_HARMLESS = libc.MS_NOSUID | libc.MS_NODEV | libc.MS_NOEXEC


def is_private(path: Path) -> bool:
    return any(path.is_relative_to(root) for root in PRIVATE)


def attach(tree: int, path: Path) -> None:
    """Mounts a cloned tree at a path inside one of the node's own file systems."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if os.path.isdir(f"/proc/self/fd/{tree}"):
        path.mkdir(exist_ok=True)
    elif not path.exists():
        path.touch()
    libc.attach_tree(tree, str(path))


def _cover(directory: Path, keep: Iterable[Path]) -> None:
    """Puts an empty tmpfs on `directory`, through which only `keep` shows."""
    paths = sorted(keep)
    links = {path: path.readlink() for path in paths if path.is_symlink()}
    trees = {}
    for path in paths:
        if path not in links and not (path.is_socket() or path.is_fifo()):
            try:
                trees[path] = libc.clone_tree(str(path))
            except (FileNotFoundError, PermissionError):  # gone meanwhile, or not ours to see
                continue
    mode = directory.stat().st_mode & 0o7777
    libc.mount("tmpfs", str(directory), "tmpfs", libc.MS_NOSUID, f"mode={mode:o}")
    for path, target in links.items():
        path.symlink_to(target)
    for path, tree in trees.items():
        attach(tree, path)


def _make_room(path: Path, mounted: list[Path]) -> None:
    """Makes a directory to mount on, without making it on the real machine."""
    parent = next(above for above in (path, *path.parents) if above.exists())
    own = {os.stat(root).st_dev for root in PRIVATE}
    ours = is_private(parent) and parent.stat().st_dev in own
    # Covering an earlier mount would keep what is written there from its backing.
    if parent != path and not ours and not any(map(parent.is_relative_to, mounted)):
        if parent == Path("/"):
            _cover_root()
        else:
            _cover(parent, parent.iterdir())
    path.mkdir(parents=True, exist_ok=True)


def _cover_root() -> None:
    """A mount on `/` is not seen until the process moves into it."""
    staging = OWN / "root"
    staging.mkdir(exist_ok=True)
    entries = list(Path("/").iterdir())
    trees = {path: libc.clone_tree(str(path)) for path in entries if not path.is_symlink()}
    libc.mount("tmpfs", str(staging), "tmpfs", libc.MS_NOSUID, "mode=755")
    for path in entries:
        if path in trees:
            attach(trees[path], staging / path.name)
        else:
            (staging / path.name).symlink_to(path.readlink())
    os.chdir(staging)
    libc.mount(".", "/", flags=libc.MS_MOVE)
    os.chroot(".")


def _read_only(path: str) -> None:
    libc.mount(path, path, flags=libc.MS_BIND)
    libc.mount("", path, flags=libc.MS_BIND | libc.MS_REMOUNT | libc.MS_RDONLY | _HARMLESS)


def build(
    visible: list[Path], hidden: Path, files: dict[str, str], mounts: dict[str, Path]
) -> None:
    """Run in the node's new namespaces. `files` replace the machine's; `mounts` map to backing."""
    libc.mount("proc", "/proc", "proc", _HARMLESS)
    _read_only("/proc/sys")  # root would otherwise get at the sysctls by file mode alone
    cgroups = libc.clone_tree("/sys/fs/cgroup")  # runtimes size themselves by it
    libc.mount("sysfs", "/sys", "sysfs", _HARMLESS | libc.MS_RDONLY)
    libc.attach_tree(cgroups, "/sys/fs/cgroup")
    _cover(hidden, [])
    for root in PRIVATE:
        inside = {path for path in visible if path.is_relative_to(root)}
        if root in inside:  # what lies there now shows, but what the node writes is its own
            inside = (inside | set(root.iterdir())) - {root}
        _cover(root, (path for path in inside if not inside.intersection(path.parents)))
    OWN.mkdir(exist_ok=True)
    _cover(OWN, [])
    for target, text in files.items():
        if os.path.exists(target):  # resolv.conf may have been a link into the machine's /run
            source = OWN / Path(target).name
            source.write_text(text)
            libc.mount(str(source), target, flags=libc.MS_BIND)
    # All are cloned first, since a mount may hide the run's directory.
    trees = {Path(target).resolve(): libc.clone_tree(str(back)) for target, back in mounts.items()}
    for path in sorted(trees):
        _make_room(path, [above for above in path.parents if above in trees])
        libc.attach_tree(trees[path], str(path))
