"""Python's newer syntax in a study: keys see through it, in a file and in a notebook."""

import pytest

LAZY = """
lazy from helper import shifted
lazy import absent_package

@study.method
def first(x):
    return {"estimate": shifted(0)}

@study.method
def second(x):
    return {"estimate": 0.0 if len(x) else absent_package.fit(x)}
"""
HELPER = """
lazy from numbers_in import SHIFT

def shifted(value):
    return value + SHIFT
"""
NUMBERS = "SHIFT = float(open('shift.txt').read())\n"


@pytest.fixture
def with_helpers(project):
    for name, text in {"helper.py": HELPER, "numbers_in.py": NUMBERS, "shift.txt": "1"}.items():
        (project.folder / name).write_text(text)
    return project


def estimates(runs):
    return set(runs.query("method == 'first'")["estimate"])


def test_an_edit_behind_lazy_imports_outdates_what_uses_them(with_helpers):
    project = with_helpers.write(LAZY)
    assert estimates(project.run()) == {1}
    assert project.to_do() == {}
    project.edit("value + SHIFT", "value - SHIFT", "helper.py")
    assert project.to_do() == {"first": 12}
    assert estimates(project.run(check=False)) == {-1}
    project.edit("1", "2", "shift.txt")
    assert estimates(project.run(check=False)) == {-2}


def test_a_lazy_modules_settings_hold_for_every_run(project):
    (project.folder / "rough.py").write_text("import decimal\ndecimal.getcontext().prec = 2\n")
    project.write("""
        import decimal
        lazy import rough

        @study.method
        def first(x):
            return {"estimate": float(decimal.Decimal(1) / 3)}

        @study.method
        def second(x):
            return {"estimate": len(rough.__name__)}
    """)
    assert estimates(project.run()) == {0.33}
    assert estimates(project.edit("= 2", "= 3", "rough.py").run(check=False)) == {0.333}


def test_lazy_imports_in_a_notebook(with_helpers):
    pytest.importorskip("IPython")
    cell = """
        lazy import scipy.special
        lazy from helper import shifted
        lazy import absent_package
        from simstudy import Study
        study = Study("toy", replicates=3)

        @study.generator
        def normal(rng):
            return {"x": rng.normal(size=3), "truth": 0.0}

        @study.method
        def first(x):
            return {"estimate": shifted(scipy.special.expit(0))}

        print(*set(study.run(jobs=1)["estimate"]))
    """
    script = f"""
        import textwrap, IPython
        IPython.InteractiveShell().run_cell(textwrap.dedent({cell!r}), True).raise_error()
    """
    assert with_helpers.python(script).split()[-1] == "1.5"
    with_helpers.edit("value + SHIFT", "value - SHIFT", "helper.py")
    assert with_helpers.python(script).split()[-1] == "-0.5"
    with pytest.raises(AssertionError, match="The lazy import of 'absent_package' fails"):
        with_helpers.python(script.replace("scipy.special.expit", "absent_package.fit"))


@pytest.mark.parametrize(
    ("top", "estimate"),
    [
        ("SHIFTS = frozendict(a=1)", "SHIFTS['a']"),
        (
            "UNSET = sentinel('UNSET')\ndef shift(by=UNSET): return 1 if by is UNSET else by",
            "shift()",
        ),
        ("K = 1\nFORM = t'{K}'", "FORM.values[0]"),
        ("PARTS = [[0], [1]]", "max([*part for part in PARTS])"),
        ("K = 1\ntype Shift = K", "Shift.__value__"),
    ],
)
def test_newer_values_are_stored_and_followed(project, top, estimate):
    project.write(f"{top}\n@study.method\ndef first(x): return {{'estimate': {estimate}}}\n")
    assert estimates(project.run()) == {1}
    assert project.to_do() == {}
    assert estimates(project.edit(top, top.replace("1", "2")).run(check=False)) == {2}


def test_a_frozendict_serves_as_a_dict(project):
    project.write(
        """
        @study.generator
        def fixed(rng):
            return frozendict(x=rng.normal(), truth=frozendict(a=1.0, b=2.0))

        @study.method
        def first(x):
            return frozendict(estimate=frozendict(a=2.0, b=4.0), se=frozendict(a=1.0, b=1.0))
        """,
        settings="replicates=3, null=frozendict(a=0, b=4)",
        generator=False,
    ).run()
    values = project.table("summary").set_index(["measure", "estimand"])["value"]
    assert values["bias"].to_dict() == {"a": 1, "b": 2}
    assert values["power"].to_dict() == {"a": 1, "b": 0}


def test_what_simstudy_reads_to_tell_local_modules_is_no_input_of_the_study(project):
    (project.folder / "elsewhere").mkdir()
    project.write("""
        import os, sys, types
        sys.path.append(folder := os.path.abspath("elsewhere"))
        sys.modules["made"] = types.ModuleType("made")
        sys.modules["made"].__file__ = folder + "/made.py"

        @study.method
        def first(x):
            return {"estimate": x[0]}
    """).run()
    assert "dist-info" not in (project.results / "study.json").read_text()
