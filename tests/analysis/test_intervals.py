import subprocess
import sys

import numpy as np
import pytest

from simstudy.analysis.intervals import limits

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ((1, 2, NAN, NAN, NAN), (-2.919928, 4.919928)),
        ((1, 2, INF, NAN, NAN), (-2.919928, 4.919928)),
        ((0, 1, 5, NAN, NAN), (-2.570582, 2.570582)),
        ((0, 1, 5, 3, 4), (3, 4)),
        ((0, 1, 5, 3, NAN), (3, INF)),
        ((0, 1, 5, NAN, 4), (-INF, 4)),
        ((0, 1, 5, 4, 3), (NAN, NAN)),
        ((0, -1, NAN, NAN, NAN), (NAN, NAN)),
        ((0, 1, 0, NAN, NAN), (NAN, NAN)),
        ((INF, 1, NAN, NAN, NAN), (NAN, NAN)),
    ],
)
def test_limits_of_one_run_and_of_several(outputs, expected):
    assert limits(*outputs, level=0.95) == pytest.approx(expected, nan_ok=True)
    several = np.array([outputs, (0, 1, 2, NAN, NAN)]).T
    assert np.array(limits(*several, level=0.95))[:, 0] == pytest.approx(expected, nan_ok=True)


def test_a_worker_can_import_it_without_pandas():
    check = "import sys, simstudy.analysis.intervals; sys.exit('pandas' in sys.modules)"
    package = "import sys, importlib.util as u; s = u.find_spec('simstudy'); "
    package += "sys.modules['simstudy'] = u.module_from_spec(s); "  # Leave its own imports aside.
    assert subprocess.run([sys.executable, "-c", package + check]).returncode == 0
