"""Print the benchmarks as a Markdown table, each row as it finishes."""

import argparse
import importlib
import os
import platform
import secrets
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import HEADER

NETWORKS = "esl", "minima", "jax_peer", "shapes", "tables", "large", "pursuit", "million"
NAMES = *NETWORKS, "everyday", "studies", "solve", "r_methods", "scale"


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.processor())}, {os.cpu_count()} cores"


def main() -> None:
    # Before NumPy loads; R and every other child process inherit them.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    import numpy as np

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: new")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark {', '.join(unknown)}; choose from {', '.join(NAMES)}")

    simd = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    print(f"{hardware()} ({', '.join(simd)}); one BLAS thread; seed {arguments.seed}.")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn"))
    print(f"Python {platform.python_version()}, {packages}.\n\n{HEADER}", flush=True)
    for name in arguments.names or NAMES:
        run = importlib.import_module(f"benchmarks.{name}").run
        rng = np.random.default_rng([arguments.seed, *name.encode()])
        for row in run(rng):
            print(row, flush=True)


if __name__ == "__main__":
    main()
