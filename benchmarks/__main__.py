"""Runs the named benchmarks, or all, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

from benchmarks.support import settle

modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
names = sys.argv[1:] or [path.stem for path in modules if "\ndef main(" in path.read_text()]
failed = []
for name in names:
    settle(60)
    print(f"\n{name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"could not run: {', '.join(failed)}" if failed else 0)
