import doctest
import inspect

import pytest

from simstudy import models, nets
from simstudy.models import pictures

PUBLIC = {
    name: public
    for package in (nets, models, pictures)
    for name in package.__all__
    if callable(public := getattr(package, name))
}


@pytest.mark.parametrize("public", PUBLIC.values(), ids=PUBLIC)
def test_every_parameter_is_described_and_the_example_runs(public):
    text = inspect.getdoc(public)
    if public is not nets.Fit:
        described = text.partition("Parameters\n")[2]
        assert [
            name for name in inspect.signature(public).parameters if name not in described
        ] == []
    names = dict(vars(inspect.getmodule(public)))
    example = doctest.DocTestParser().get_doctest(text, names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
