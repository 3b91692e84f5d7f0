"""Runs a command as a user who is not root, whoever runs the tests."""

import os
import sys
from pathlib import Path

import camrig
from camrig.emulator import view
from camrig.netns import libc

USER = os.geteuid() or 54321


def unprivileged(home, *command):
    """A command line that runs `command` as USER in the directory `home`, which becomes theirs."""
    return [sys.executable, "-P", __file__, str(home), *map(str, command)]


def _reveal(paths):
    """In a mount namespace of our own, a closed directory above a path shows only that path."""
    libc.unshare(libc.CLONE_NEWNS)
    libc.mount("", "/", flags=libc.MS_REC | libc.MS_PRIVATE)
    os.umask(0o022)
    for above in sorted({above for path in paths for above in path.parents}):
        if not above.stat().st_mode & 0o001:
            trees = {p: libc.clone_tree(str(p)) for p in sorted(paths) if above in p.parents}
            libc.mount("tmpfs", str(above), "tmpfs", options="mode=755")
            for path, tree in trees.items():
                view.attach(tree, path)


def _become(home, command):
    if os.geteuid() == 0:
        os.chown(home, USER, USER)
        needed = (home, sys.prefix, sys.base_prefix, Path(camrig.__file__).parents[1])
        _reveal({Path(path).resolve() for path in needed})
        os.setgroups([])
        os.setgid(USER)
        os.setuid(USER)
    os.chdir(home)
    path = os.pathsep.join(each for each in os.get_exec_path() if os.access(each, os.X_OK))
    own = {"HOME": home, "XDG_RUNTIME_DIR": home, "XDG_CACHE_HOME": f"{home}/cache", "PATH": path}
    os.execvpe(command[0], command, os.environ | own)


if __name__ == "__main__":
    _become(sys.argv[1], sys.argv[2:])
