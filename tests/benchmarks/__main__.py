"""Every benchmark, each in a process of its own: python -m tests.benchmarks"""

import subprocess
import sys

from tests.support import SHARED


def main():
    benchmarks = ["routes usual", "interaction", "enlargement", "fitting", "alignment"]
    if SHARED.is_dir():
        benchmarks.append("tracking")
    benchmarks.append("routes large")

    for benchmark in benchmarks:
        print(f"\n{benchmark}", flush=True)
        module, *arguments = benchmark.split()
        subprocess.run([sys.executable, "-m", f"tests.benchmarks.{module}", *arguments], check=True)


if __name__ == "__main__":
    main()
