"""Small stored studies, a ruler for the text in a figure, a typesetter and a browser."""

import json
import os
import re
import shutil
import subprocess
import time
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from simstudy.analysis import summarize
from simstudy.report.style import DPI, lay_out, style
from simstudy.storage import FORMAT

OUTPUTS = ["truth", "estimate", "se"]
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,900"
)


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
    edit_estimates=lambda estimates: estimates,
    own=None,
    **description,
):
    generators = generators or {"student": {"n": [20, 100]}}
    methods = methods or {"mean": {}, "trimmed": {"trim": [0.1, 0.2]}}
    runs = edit(_simulate(generators, methods, replicates, starts))
    runs = runs.astype({"run_message": "string", "run_warnings": "string"})
    by = [*_settings("generator", generators), *_settings("method", methods)]
    metrics = [name for name in runs if name.partition("[")[0] in ("abs_error", "coverage")]
    folder.mkdir(parents=True, exist_ok=True)
    estimates = None
    if estimands:
        keys = runs.filter([*by, "replicate", "start", *OUTPUTS, "run_status", "run_excluded"])
        estimates = edit_estimates(keys.merge(pd.DataFrame({"estimand": estimands}), how="cross"))
        estimates.to_parquet(folder / "estimates.parquet")
        runs = runs.drop(columns=OUTPUTS)
    runs.to_parquet(folder / "runs.parquet")
    options = {"metrics": metrics, "compare": list(_settings("method", methods))}
    options |= {"reference": description.get("reference"), "measures": own or {}}
    summarize(runs, by, estimates=estimates, **options).to_parquet(folder / "summary.parquet")
    if "run_excluded" in runs:
        every_run = runs.drop(columns="run_excluded")
        summarize(every_run, by, **options).to_parquet(folder / "summary_unexcluded.parquet")
    study = {
        "format": FORMAT,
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
        "metrics": [_described(name) for name in {name.partition("[")[0] for name in metrics}],
        "measures": [_described(name) for name in own or {}],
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
    lay_out(figure)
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


@pytest.fixture
def typeset(tmp_path):
    """The text of some LaTeX as an article prints it. Nothing may stick out of the page."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext on PATH")

    def run(latex):
        preamble = r"\documentclass[12pt]{article}\usepackage{booktabs,longtable}\begin{document}"
        (tmp_path / "paper.tex").write_text(f"{preamble}\n{latex}\\end{{document}}", "utf-8")
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "errors": "replace"}
        done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], **options)
        assert done.returncode == 0, done.stdout[-3000:]
        assert not re.findall("Overfull.*|.*too large.*", done.stdout)
        return subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], **options).stdout

    return run


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def browser(downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="session")
def saved(browser, downloads):
    """Click something, and return the content of the file that the browser then saves."""

    def click(selector, name):
        browser.find_element("css selector", selector).click()
        path, deadline = downloads / name, time.monotonic() + 30
        while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.02)
        content = path.read_bytes()
        path.unlink()
        return content

    return click
