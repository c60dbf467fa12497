"""Small stored studies, and a ruler for the text in a figure."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from simstudy.analysis import summarize
from simstudy.report.style import DPI, _lay_out, style

OUTPUTS = ["truth", "estimate", "se"]


def _settings(role, functions):
    return pd.DataFrame(
        {role: name, **dict(zip(factors, levels, strict=True))}
        for name, factors in functions.items()
        for levels in product(*factors.values())
    ).convert_dtypes()


def _described(name, factors=None, starts=1):
    source = f"def f(x):\n    return x < 1  # {name}\n"
    described = {"name": name, "doc": f"About {name}.", "source": source}
    return described | {"factors": factors or {}, "starts": starts}


def _simulate(generators, methods, replicates, starts=1):
    """Runs in which each method setting is more biased than the one before."""
    rng = np.random.default_rng(0)
    runs = _settings("generator", generators)
    runs["scale"] = 1 / np.sqrt(1 + np.arange(len(runs)) % 7)
    runs = runs.merge(pd.DataFrame({"replicate": range(replicates)}), how="cross")
    runs["shared"] = rng.normal(size=len(runs))
    settings = _settings("method", methods)
    runs = runs.merge(settings.assign(shift=np.linspace(0, 1, len(settings))), how="cross")
    runs = runs.merge(pd.DataFrame({"start": range(starts)}), how="cross")
    noise = 0.8 * runs.pop("shared") + 0.6 * rng.normal(size=len(runs))
    scale = runs.pop("scale")
    runs["truth"] = 0.5
    runs["estimate"] = 0.5 + 0.4 * runs.pop("shift") + scale * noise
    runs["se"] = scale * rng.uniform(0.9, 1.1, len(runs))
    runs["abs_error"] = (runs["estimate"] - 0.5).abs()
    return runs.assign(run_status="ok", run_message=None, run_warnings=None, run_seconds=0.1)


def _store(
    folder,
    generators=None,
    methods=None,
    replicates=30,
    starts=1,
    estimands=(),
    edit=lambda runs: runs,
    **description,
):
    generators = generators or {"student": {"n": [20, 100]}}
    methods = methods or {"mean": {}, "trimmed": {"trim": [0.1, 0.2]}}
    runs = edit(_simulate(generators, methods, replicates, starts))
    runs = runs.astype({"run_message": "string", "run_warnings": "string"})
    by = [*_settings("generator", generators), *_settings("method", methods)]
    metrics = [name for name in ["abs_error", "coverage"] if name in runs]
    folder.mkdir(parents=True, exist_ok=True)
    estimates = None
    if estimands:
        keys = runs[[*by, "replicate", "start", *OUTPUTS, "run_status"]]
        estimates = keys.merge(pd.DataFrame({"estimand": estimands}), how="cross")
        estimates.to_parquet(folder / "estimates.parquet")
        runs = runs.drop(columns=OUTPUTS)
    runs.to_parquet(folder / "runs.parquet")
    summarize(
        runs,
        by,
        metrics=metrics,
        estimates=estimates,
        compare=list(_settings("method", methods)),
        reference=description.get("reference"),
    ).to_parquet(folder / "summary.parquet")
    study = {
        "format": 1,
        "name": "location",
        "aim": "Mean or trimmed mean under heavy tails?",
        "seed": 1,
        "replicates": replicates,
        "level": 0.95,
        "null": 0,
        "reference": None,
        "setups": [],
        "generators": [_described(*item) for item in generators.items()],
        "methods": [_described(*item, starts) for item in methods.items()],
        "metrics": [_described(name) for name in metrics],
        "packages": {"numpy": "2.4.6"},
        "machines": [{"processor": "x86_64", "blas": "openblas"}],
        "command": "simstudy run location.py --seed 1",
    }
    (folder / "study.json").write_text(json.dumps(study | description))
    return folder


def _texts(figure):
    """Every text that is drawn. Matplotlib keeps spare tick labels, which are not."""
    ticks, drawn = set(), []
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            used = axis._update_ticks() if axes.axison else []
            for tick in [*axis.majorTicks, *axis.minorTicks]:
                ticks |= {tick.label1, tick.label2}
                drawn += [tick.label1, tick.label2] if tick in used else []
    drawn += [text for text in figure.findobj(Text) if text not in ticks]
    return [text for text in drawn if text.get_visible() and text.get_text().strip()]


@style()
def _flaws(figure):
    """Texts that overlap or leave the figure, as measured by the renderer."""
    _lay_out(figure)
    figure.set_dpi(DPI)
    figure.draw_without_rendering()
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in _texts(figure)]
    page = figure.bbox
    clipped = [text for text, box in boxes if not all(page.contains(*xy) for xy in box.corners())]
    return clipped + [(a[0], b[0]) for a, b in combinations(boxes, 2) if a[1].overlaps(b[1])]


@pytest.fixture(scope="session")
def simulate():
    return _simulate


@pytest.fixture(scope="session")
def store():
    return _store


@pytest.fixture(scope="session")
def flaws():
    return _flaws


@pytest.fixture(scope="session")
def texts():
    return lambda figure: [text.get_text() for text in _texts(figure)]
