"""Versions of the installed code, and the machine, that numbers depend on."""

import hashlib
import importlib.metadata
import platform
import re
import sys
from functools import cache
from pathlib import Path

from simstudy.study.code.source import PACKAGE

# simstudy's own parts are known by their source, since a checkout changes under one version.
_OWN = {
    "nets": (["nets"], []),
    "models": (["nets", "models"], ["scikit-learn", "pandas"]),
    "analysis": (["analysis"], ["pandas", "scipy"]),
    "report": (["analysis", "report"], ["seaborn"]),
}
_distributions = cache(importlib.metadata.packages_distributions)


def versions(dotted: str) -> dict[str, str]:
    """The versions behind an installed module: its own, and those of all that it requires."""
    top, _, rest = dotted.partition(".")
    if top in sys.stdlib_module_names:
        return {}
    if top == "simstudy":
        parts, names = _OWN.get(rest.partition(".")[0] or "models", ([], []))
        found = {f"simstudy.{part}": own_source(part) for part in parts}
    else:
        # Searching all distributions is slow, and most are named after their module.
        found, names = {}, [top] if _metadata(top) else list(_distributions().get(top, []))
    queue = list(names)
    for name in queue:
        if name not in found and (metadata := _metadata(name)):
            found[name] = metadata[0]
            queue.extend(metadata[1])
    return found


@cache
def _metadata(name: str) -> tuple[str, list[str]] | None:
    try:
        metadata = importlib.metadata.metadata(name)
    except importlib.metadata.PackageNotFoundError:
        return None
    required = [line for line in metadata.get_all("Requires-Dist", []) if "extra" not in line]
    return metadata["Version"], [re.split(r"[^\w.-]", line)[0].lower() for line in required]


@cache
def own_source(part: str) -> str:
    """A digest of one of simstudy's packages."""
    files = sorted(p for p in (PACKAGE / part).rglob("*.*") if "__pycache__" not in p.parts)
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


@cache
def platform_versions() -> dict[str, str]:
    """What every result records, whatever the study imports."""
    ours = {name: importlib.metadata.version(name) for name in ("simstudy", "numpy", "pyarrow")}
    return {"python": platform.python_version()} | ours


@cache
def machine() -> dict[str, str]:
    """The processor, the vector instructions that NumPy uses on it, and NumPy's BLAS kernel."""
    import numpy as np
    import threadpoolctl

    config = np.show_config(mode="dicts")
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    vector = " ".join(config["SIMD Extensions"].get("found", []))
    blas = config["Build Dependencies"]["blas"]
    kernels = {str(pool.get("architecture") or "") for pool in threadpoolctl.threadpool_info()}
    return {
        "processor": f"{model[1] if model else platform.machine()} ({vector})",
        "blas": " ".join([blas["name"], blas.get("version", ""), *sorted(kernels - {""})]),
    }
