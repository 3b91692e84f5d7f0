"""Debian's kernel as users have it: netem, stock sysctls, and no root. One boot serves all."""

import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from camrig.emulator.clips import filmed
from camrig.emulator.view import is_private
from tests.guests import guest
from tests.rigs import scenario, site
from tests.unprivileged import unprivileged

pytestmark = [pytest.mark.full_size, pytest.mark.timeout(900)]
HERE = Path(__file__).parent
MODULES = "9p 9pnet_virtio veth bridge sch_tbf sch_ingress cls_bpf act_mirred ifb sch_netem"
MODULES += " tcp_diag macvlan"
NINE_P = "mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000"
BOOT = """
{nine_p},ro,cache=loose root /mnt
for each in proc sys dev; do mount --move /$each /mnt/$each; done
mkdir /mnt/dev/shm /real
mount -o bind /mnt /real
for each in tmp run dev/shm; do mount -t tmpfs tmpfs /mnt/$each; done
for each in {covered}; do mkdir -p "/mnt$each"; mount -o bind "/real$each" "/mnt$each"; done
mkdir /mnt/run/out /mnt/run/home
{nine_p} out /mnt/run/out
cp /bin/busybox /mnt/run
exec switch_root /mnt /bin/sh /run/out/inside
"""
INSIDE = """
export PATH={path} PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 EXPECTED_BACKEND=netem
ulimit -Hn 524288  # as systemd would
cp -r /run/out/cache /run/home && chmod -R a+rwX /run/home
{as_user}
{as_root}
cp /run/home/user.xml /run/out
/run/busybox poweroff -f
"""


def share(tag, path, *more):
    options = ["local", f"path={path}", f"mount_tag={tag}", "security_model=none", *more]
    return "-virtfs", ",".join([*options, "multidevs=remap"])


def test_the_suites_pass_in_a_guest(tmp_path, monkeypatch):
    out = tmp_path / "out"
    out.mkdir()
    with monkeypatch.context() as patch:  # encoding would take the guest a long time
        patch.setenv("XDG_CACHE_HOME", str(out / "cache"))
        filmed(scenario(site(count=1)), None)
    tests = [sys.executable, "-m", "pytest", "--noconftest", "-p", "camrig.bench.pytest_plugin"]
    tests += ["-p", "no:cacheprovider", "--assert=plain", "-v", "--tb=short", "--color=no"]
    tests += ["-p", "pytest_timeout", "--timeout=300"]
    own_card = str(HERE / "hardware" / "on_own_card.py")
    as_root = shlex.join([*tests, "--junitxml=/run/out/root.xml", own_card])
    suites = [HERE / "test_conformance.py", HERE / "on_stock_kernel.py"]
    as_user = shlex.join(unprivileged("/run/home", *tests, "--junitxml=user.xml", *suites))
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin:/usr/sbin:/sbin"
    script = INSIDE.format(path=shlex.quote(path), as_root=as_root, as_user=as_user)
    (out / "inside").write_text(script)
    needed = {Path(each).resolve() for each in (sys.prefix, sys.base_prefix, HERE.parents[1])}
    covered = sorted(str(each) for each in needed if is_private(each))  # by the guest's own /tmp
    machine = guest(
        tmp_path,
        BOOT.format(nine_p=NINE_P, covered=shlex.join(covered)),
        MODULES.split(),
        *("-m", "2G", "-smp", "2", "-serial", "stdio"),
        *("-device", "virtio-net-pci"),  # with no peer, it leads nowhere
        *share("root", "/", "readonly=on"),
        *share("out", out),
    )
    subprocess.run(machine, stdin=subprocess.DEVNULL, check=True, timeout=600)
    for report, least in (("root.xml", 1), ("user.xml", 22)):
        totals = ElementTree.parse(out / report).find("testsuite").attrib
        assert int(totals["tests"]) >= least
        assert [totals[key] for key in ("errors", "failures", "skipped")] == ["0"] * 3
