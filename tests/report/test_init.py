import subprocess
import sys

import pytest

from simstudy import report


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys; from simstudy import report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "seaborn", "pandas", "jinja2"} & set(loaded)


def test_every_public_name_loads():
    assert all(getattr(report, name) for name in dir(report))


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="pie_chart"):
        _ = report.pie_chart
