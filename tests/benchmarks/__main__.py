"""Every benchmark, each in a process of its own: python -m tests.benchmarks"""

import subprocess
import sys

from tests.support import SHARED

for words in (
    "routes usual",
    "interaction",
    "enlargement",
    "fitting",
    "alignment",
    *["tracking"] * SHARED.is_dir(),
    "routes large",
):
    print(f"\n{words}", flush=True)
    subprocess.run([sys.executable, "-m", *f"tests.benchmarks.{words}".split()], check=True)
