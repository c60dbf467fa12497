"""The report as a reader meets it, in headless Chromium."""

import io
import os
import shutil
import time

import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import format_estimate
from simstudy.report import new_figure, publish

webdriver = pytest.importorskip("selenium.webdriver")

ODD = '<b>&"λ$_</script>'
FORMULA = "=1+1"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,900"
)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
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


def report_of(results):
    return publish(results, results, {"blank": lambda: new_figure(1, 1).subplots()})[-1].as_uri()


@pytest.fixture(scope="module")
def study(tmp_path_factory, store):
    def fail(runs):
        failed = (runs["method"] == ODD) & (runs["replicate"] < 2)
        runs.loc[failed, ["estimate", "se", "abs_error"]] = np.nan
        runs.loc[failed, ["run_status", "run_message"]] = "error", f"Error: {ODD}"
        runs.loc[runs["method"] == "mean", "se"] = np.nan
        runs.loc[7, "run_warnings"] = "Overflow"
        return runs

    generators = {"student": {"n": [-5, 20, 100]}}
    methods = {ODD: {}, "mean": {}, "trimmed": {"how": [FORMULA]}}
    folder = tmp_path_factory.mktemp("results")
    store(folder, generators, methods, starts=2, edit=fail, name=ODD, aim=ODD, reference="mean")
    return report_of(folder), pd.read_parquet(folder / "summary.parquet")


@pytest.fixture
def page(browser, study):
    browser.get(study[0])
    return browser


def find(page, selector):
    return page.find_element("css selector", selector)


def column(page, name, table="summary"):
    script = """const table = document.getElementById(arguments[0] + "-table");
        const at = [...table.querySelectorAll("th")].findIndex(h => h.textContent == arguments[1]);
        return [...table.querySelectorAll("tbody tr")].map(tr => tr.cells[at].textContent);"""
    return page.execute_script(script, table, name)


def sort_by(page, name):
    page.find_element("xpath", f"//*[@id='summary-table']//th[.='{name}']/button").click()


def export(page, downloads, button, name):
    find(page, f"#summary-table [name={button}]").click()
    path, deadline = downloads / name, time.monotonic() + 30
    while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    text = path.read_text(encoding="utf-8-sig")
    path.unlink()
    return text


def test_it_follows_ademp_and_needs_nothing_else(page):
    headings = [h2.text for h2 in page.find_elements("css selector", "h2")]
    assert "".join(heading[0] for heading in headings[:5]) == "ADEMP"
    assert find(page, "#command").text == "simstudy run location.py --seed 1"
    assert find(page, "img").get_property("naturalWidth") == 200
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert page.get_log("browser") == []


def test_users_text_stays_text(page):
    assert page.find_elements("css selector", "b") == []
    assert find(page, "h1").text == find(page, "#aim p").text == column(page, "method")[0] == ODD
    assert f"return x < 1  # {ODD}" in find(page, "#methods pre").text


def test_the_summary_shows_the_stored_numbers_and_failures(page, study):
    first = study[1].query("n == -5 and method == @ODD").set_index("measure").loc["bias"]
    assert column(page, "bias")[0] == format_estimate(first["value"], first["mcse"])
    assert column(page, "n_failed") == ["4", "0", "0"] * 3


def test_comparisons_name_their_reference(page):
    assert find(page, "#paired strong").text == "mean"
    assert column(page, "method", "paired") == [ODD, "trimmed"] * 3
    assert len(column(page, "abs_error_share_starts", "variance")) == 9


def test_failures_and_warnings_have_counts_and_messages(page):
    assert column(page, "message", "failures") == [f"Error: {ODD}"]
    assert column(page, "runs", "failures") == ["12"]
    assert column(page, "message", "warnings") == ["Overflow"]


def test_numbers_sort_as_numbers_with_missing_ones_last(page):
    sort_by(page, "n")
    sort_by(page, "n")
    assert column(page, "n")[::3] == ["100", "20", "-5"]
    for reverse in (False, True):
        sort_by(page, "model_se")
        shown = column(page, "model_se")
        values = [float(text.split()[0]) for text in shown[:6]]
        assert (values, shown[6:]) == (sorted(values, reverse=reverse), ["NA"] * 3)


def test_the_search_box_and_the_menus_filter_together(page):
    find(page, "#summary-table [type=search]").send_keys('&"Λ')
    assert column(page, "method") == [ODD] * 3
    find(page, "#summary-table [name=n] option:last-child").click()
    assert column(page, "n") == ["100"]


def test_csv_has_every_digit_and_no_formula(page, study, downloads):
    text = export(page, downloads, "csv", "summary.csv")
    table = pd.read_csv(io.StringIO(text), converters={"bias": float, "bias_mcse": float})
    bias = study[1].query("measure == 'bias'")
    assert table[["n", "method", "bias", "bias_mcse"]].to_numpy().tolist() == (
        bias[["n", "method", "value", "mcse"]].to_numpy().tolist()
    )
    assert table["how"].dropna().unique().tolist() == [f"'{FORMULA}"]


def test_latex_is_escaped_and_holds_what_was_chosen(page, downloads):
    find(page, "#summary-table [name=n] option:nth-child(2)").click()
    find(page, "#summary-table [value=rmse]").click()
    text = export(page, downloads, "latex", "summary.tex")
    rows = [line.split(" & ") for line in text.splitlines() if line.endswith(r"\\")]
    assert len(rows) == 4 and len({len(row) for row in rows}) == 1
    assert r"abs\_error" in rows[0] and "rmse" not in rows[0]
    assert rows[1][1] == "$-$5"
    assert rows[1][2].startswith(r"\textless{}b\textgreater{}\&\textquotedbl{}$\lambda$\$\_")


def test_5000_cells_come_a_page_at_a_time_and_export_whole(browser, tmp_path, store, downloads):
    generators = {"g": {"n": list(range(50)), "p": list(range(50))}}
    browser.get(report_of(store(tmp_path, generators, {"a": {}, "b": {}}, replicates=3)))
    find(browser, "#summary-table [name=next]").click()
    assert find(browser, "#summary-table output").text == "Rows 26\N{EN DASH}50 of 5,000"
    sort_by(browser, "p")
    sort_by(browser, "p")
    assert column(browser, "p") == ["49"] * 25
    assert len(export(browser, downloads, "csv", "summary.csv").splitlines()) == 5001
