"""The kind of machine, which decides how sums and functions such as `exp` are rounded."""

import json
import platform
import re
from functools import cache
from pathlib import Path

import numpy as np
import threadpoolctl


@cache
def machine() -> str:
    """As JSON: the processor, the vector instructions that NumPy uses, and its BLAS kernel."""
    config = np.show_config(mode="dicts")
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    vector = " ".join(config["SIMD Extensions"].get("found", []))
    blas = config["Build Dependencies"]["blas"]
    kernels = {str(pool.get("architecture") or "") for pool in threadpoolctl.threadpool_info()}
    return json.dumps(
        {
            "processor": f"{model[1] if model else platform.machine()} ({vector})",
            "blas": " ".join([blas["name"], blas.get("version", ""), *sorted(kernels - {""})]),
        }
    )
