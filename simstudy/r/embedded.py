"""The R inside this process. Importing this module starts it.

What is read during an import is not taken for an input of the study, and R reads much.
"""

import atexit
import hashlib
import importlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simstudy.r import wire
from simstudy.study.errors import StartAgain, StudyError

STATE_WORDS = (
    624  # Of R's Mersenne Twister. `set.seed` has only 32 bits, and runs would share them.
)
NO_R = (
    "R is not installed, or not on the PATH. Install it (`apt install r-base-core`, `conda install "
    "-c conda-forge r-base` or `module load R`), and then run `pip install 'simstudy[r]'`."
)
NO_RPY2 = "R functions need rpy2. Install it with `pip install 'simstudy[r]'`."
NO_FIT = (
    "rpy2 cannot use this R: {}. R must have been built as a shared library. With an R older than "
    "4.5, run `pip install rpy2-rinterface==3.6.5`; with a newer one, upgrade that package."
)
# With its usual small heap, R spends a tenth of its time collecting garbage.
_OPTIONS = ("simstudy", "--quiet", "--no-save", "--no-restore", "--min-nsize=1000k")
_PARTS = ("rpy2.rinterface", "rpy2.rinterface_lib.callbacks", "rpy2.rinterface_lib.embedded")
# A worker ends by being killed, and R cannot tidy up then. This waits for the end of its input.
_SWEEPER = ["sh", "-c", 'read line; rm -rf -- "$0"']


class Answer(NamedTuple):
    """What came of a request. `left` is the state of R's random numbers, if they were used."""

    value: wire.Vector
    error: list[str] | None
    calls: list[str] | None
    warnings: list[str] | None
    opened: list[str] | None
    left: Any


def _start() -> Any:
    if not (os.environ.get("R_HOME") or shutil.which("R")):
        raise StudyError(NO_R)
    # rpy2 runs R twice to learn its settings. Without the usual packages, that is much faster.
    wanted = {"R_DEFAULT_PACKAGES": "utils", "RPY2_CFFI_MODE": "ABI"}
    # With R's LD_LIBRARY_PATH, a Python that is started later could load the system's libpython.
    passing = [*wanted, "LD_LIBRARY_PATH"]
    before = {name: os.environ[name] for name in passing if name in os.environ}
    os.environ.update(wanted)
    try:
        rinterface, callbacks, embedded = map(importlib.import_module, _PARTS)
        callbacks.consolewrite_warnerror = lambda text: sys.stderr.write(text)  # type: ignore[attr-defined]
        if not embedded.isinitialized():
            embedded.set_initoptions(_OPTIONS)
        rinterface.initr(interactive=False)
    except ModuleNotFoundError:
        raise StudyError(NO_RPY2) from None
    except Exception as error:
        if isinstance(error, OSError) and (variables := _for_the_linker()):
            settings = " ".join(f"{name}={shlex.quote(v)}" for name, v in variables.items())
            again = StartAgain(
                f"To call this R outside a study's run, start Python with {settings}"
            )
            again.variables = variables
            raise again from None
        raise StudyError(NO_FIT.format(error)) from None
    finally:
        for name in passing:
            os.environ.pop(name, None)
        os.environ.update(before)
    return rinterface


def _for_the_linker() -> dict[str, str]:
    """The variables, not yet set, by which R's own libraries would be found first.

    An R that was built by hand keeps its BLAS beside it. Conda's needs a newer C++ library than
    the system's, which NumPy has loaded already.
    """
    home = Path(importlib.import_module("rpy2.situation").get_r_home() or "")
    wanted = {"LD_LIBRARY_PATH": home / "lib", "LD_PRELOAD": home.parent / "libstdc++.so.6"}
    return {
        name: ":".join(filter(None, [str(path), os.environ.get(name)]))
        for name, path in wanted.items()
        if path.exists() and str(path) not in os.environ.get(name, "")
    }


_r = _start()
_code = "\n".join(path.read_text() for path in sorted(Path(__file__).parent.glob("*.R")))
_ours = _r.evalr(f"local({{\n{_code}\nenvironment()}}, new.env(parent = baseenv()))")
_entries = {name: _ours[name] for name in ("call_function", "load_file")}
_sweeper = subprocess.Popen(
    [*_SWEEPER, _ours["start"]()[0]],
    stdin=subprocess.PIPE,
    stdout=subprocess.DEVNULL,
    stderr=subprocess.DEVNULL,
    start_new_session=True,
)
atexit.register(_sweeper.communicate, b"\n")


def ask(entry: str, parts: list[bytes], seed: bytes) -> Answer:
    """Call one of our R functions on a list of encoded values, with R's stream seeded."""
    words = wire.vector(
        wire.INTEGER, STATE_WORDS, hashlib.shake_128(seed).digest(4 * STATE_WORDS), {}
    )
    request = wire.HEADER + wire.vector(wire.LIST, len(parts) + 1, b"".join([*parts, words]), {})
    reply = _entries[entry](_r.ByteSexpVector.from_memoryview(memoryview(request)))
    value, *rest = wire.read(np.asarray(reply).tobytes()).values
    return Answer(value, *(part.values for part in rest))
