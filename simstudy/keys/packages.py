"""Which code is installed and which is the user's own; and the versions of what is installed."""

import hashlib
import importlib.metadata
import os
import platform
import re
import site
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path

from simstudy.study.places import PACKAGE, WORKFLOWS

# simstudy's own parts are known by their source, since a checkout changes under one version.
_OWN = {
    "nets": (["nets"], []),
    "models": (["nets", "models"], ["scikit-learn", "pandas"]),
    "r": (["r"], ["rpy2-rinterface"]),
    "analysis": (["analysis"], ["pandas", "scipy"]),
    "report": (["analysis", "report"], ["matplotlib"]),
}
_INSTALLED = tuple(
    f"{folder}/"
    for folder in (
        PACKAGE,
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
)


@cache
def is_local(file: str) -> bool:
    """Whether this is the user's own file, which no package's version vouches for."""
    if file.startswith(f"{WORKFLOWS}/"):
        return True
    if file.startswith(("<frozen", *_INSTALLED)):
        return False
    for folder in (entry.rstrip("/") for entry in sys.path if entry):
        if file.startswith(f"{folder}/") and _owners(folder, file[len(folder) + 1 :].split("/")[0]):
            return False
    return True


@cache
def _owners(folder: str, entry: str) -> list[str]:
    """The distributions in a folder that installed this entry of it: a package or a module."""
    line = re.compile(rb"^" + re.escape(os.fsencode(entry)) + rb"[/,.]", re.MULTILINE)
    return [name for name, record in _records(folder).items() if line.search(record)]


@cache
def _records(folder: str) -> dict[str, bytes]:
    records = {}
    for path in sorted(Path(folder).glob("*.dist-info/RECORD")):
        with suppress(OSError):
            records[path.parent.name.partition("-")[0]] = path.read_bytes()
    return records


def versions(dotted: str) -> dict[str, str]:
    """The versions behind an installed module: its own, and those of all that it requires."""
    top, _, rest = dotted.partition(".")
    if top in sys.stdlib_module_names:
        return {}
    if top == "simstudy":
        parts, names = _OWN.get(rest.partition(".")[0] or "models", ([], []))
        found = {f"simstudy.{part}": own_source(part) for part in parts}
    else:
        found, names = {}, _distributions(top)
    queue = list(names)
    for name in queue:
        if name not in found and (metadata := _metadata(name)):
            found[name] = metadata[0]
            queue.extend(metadata[1])
    return found


def _distributions(top: str) -> list[str]:
    if _metadata(top):  # Most distributions are named after their module.
        return [_normal(top)]
    owners = [name for folder in sys.path if folder for name in _owners(folder, top)]
    return list(map(_normal, owners or _by_module().get(top, [])))


_by_module = cache(importlib.metadata.packages_distributions)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _metadata(name: str) -> tuple[str, list[str]] | None:
    """A distribution's version, and the names of those that it requires.

    One that was installed from a folder or a URL can change under one version number, so a digest
    of its list of files follows, after a space.
    """
    try:
        distribution = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError, ValueError:
        return None
    metadata = distribution.metadata
    version = metadata["Version"]
    if distribution.read_text("direct_url.json") and distribution.read_text("INSTALLER") != "conda":
        lines = (distribution.read_text("RECORD") or "").splitlines()
        own = sorted(x for x in lines if not re.search(r"^\.\.|\.dist-info/|\.pyc,", x))
        version += " " + hashlib.sha256("".join(own).encode()).hexdigest()[:12]
    required = [line for line in metadata.get_all("Requires-Dist", []) if "extra" not in line]
    return version, [_normal(re.split(r"[^\w.-]", line)[0]) for line in required]


@cache
def own_source(part: str) -> str:
    """A digest of one of simstudy's packages."""
    files = sorted(p for p in (PACKAGE / part).rglob("*.*") if "__pycache__" not in p.parts)
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


@cache
def platform_versions() -> dict[str, str]:
    """What every result records, whatever the study imports."""
    ours = {name: importlib.metadata.version(name) for name in ("simstudy", "pyarrow")}
    return {"python": platform.python_version()} | versions("numpy") | ours
