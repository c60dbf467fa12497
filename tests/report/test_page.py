"""The report as a reader meets it, in headless Chromium."""

import io

import numpy as np
import pandas as pd
import pytest

from simstudy.analysis import format_estimate
from simstudy.report import new_figure, publish

ODD = '<b>&"λ$_</script>'
FILE = "_b___λ____script_"
FORMULA = "=1+1"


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
        const at = [...table.querySelectorAll("th")].findIndex(h => h.dataset.name == arguments[1]);
        return [...table.querySelectorAll("tbody tr")].map(tr => tr.cells[at].textContent);"""
    return page.execute_script(script, table, name)


def sort_by(page, name):
    page.find_element("xpath", f"//*[@id='summary-table']//th[@data-name='{name}']/button").click()


def test_it_follows_ademp_and_needs_nothing_else(page):
    headings = [h2.text for h2 in page.find_elements("css selector", "h2")]
    assert headings[0] == "What it shows"
    assert "".join(heading[0] for heading in headings[1:6]) == "ADEMP"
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
    assert column(page, "bias")[0] == format_estimate(first["value"], first["mcse"]) + "†"
    assert find(page, "#summary-table td[title]").get_attribute("title") == first["caution"]
    assert first["caution"] in column(page, "caution", "cautions")
    assert column(page, "n_failed") == ["4", "0", "0"] * 3


def test_comparisons_name_their_reference(page):
    assert find(page, "#paired strong").text == "mean"
    assert column(page, "method", "paired") == [ODD, "trimmed"] * 3
    assert len(column(page, "abs_error_share_starts", "variance")) == 9


def test_failures_and_warnings_have_counts_and_messages(page):
    assert column(page, "message", "failures_by_message") == [f"Error: {ODD}"]
    assert column(page, "runs", "failures_by_message") == ["12"]
    by_cell = [column(page, name, "failures") for name in ("n", "runs")]
    assert by_cell == [["-5", "20", "100"], ["4"] * 3]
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


def test_csv_has_every_digit_and_no_formula(page, study, saved):
    text = saved("#summary-table [name=csv]", f"{FILE}-summary.csv").decode("utf-8-sig")
    table = pd.read_csv(io.StringIO(text), converters={"bias": float, "bias_mcse": float})
    bias = study[1].query("measure == 'bias'")
    assert table[["n", "method", "bias", "bias_mcse"]].to_numpy().tolist() == (
        bias[["n", "method", "value", "mcse"]].to_numpy().tolist()
    )
    assert table["how"].dropna().unique().tolist() == [f"'{FORMULA}"]


def test_latex_holds_what_was_chosen_and_fits_an_article(page, saved, typeset):
    find(page, "#summary-table [name=n] option:nth-child(2)").click()
    find(page, "#summary-table [value=mse]").click()
    names = ["summary", "further", "paired", "variance", "cautions", "failures"]
    exports = [saved(f"#{n}-table [name=latex]", f"{FILE}-{n}.tex").decode() for n in names]
    rows = [line.split(" & ") for line in exports[0].splitlines() if line.endswith(r"\\")]
    assert {row[0] for row in rows} == {"n", "$-$5"}
    assert r"abs\_error" in exports[0] and "MSE" not in exports[0]
    assert "Coverage" in typeset("".join(exports))


@pytest.mark.parametrize(
    ("typed", "levels"),
    [
        ("20", ["20"] * 3),
        ("10", []),
        ("0", []),
        ("n = 100", ["100"] * 3),
        ("n=20, method = mean", ["20"]),
        ("N < 50 trim", ["-5", "20"]),
        ("generator = student n != 20 mean", ["-5", "100"]),
        ("empirical se > 99", []),
    ],
)
def test_a_typed_number_is_a_whole_level_and_may_name_its_column(page, typed, levels):
    find(page, "#summary-table [type=search]").send_keys(typed)
    assert column(page, "n") == levels


def test_a_value_is_found_only_in_a_column_that_shows(page):
    find(page, "#summary-table [type=search]").send_keys(column(page, "mse")[1].split()[0])
    assert column(page, "method") == ["mean"]
    find(page, "#summary-table [value=mse]").click()
    assert column(page, "method") == []


def test_after_back_the_controls_and_the_table_agree(page, tmp_path):
    find(page, "#summary-table [type=search]").send_keys("mean")
    find(page, "#summary-table [name=n] option:last-child").click()
    find(page, "#summary-table [value=mse]").click()
    (tmp_path / "other.html").write_text("Another page")
    page.get((tmp_path / "other.html").as_uri())
    page.back()
    page.execute_async_script("setTimeout(arguments[0], 100)")
    typed = find(page, "#summary-table [type=search]").get_property("value")
    chosen = find(page, "#summary-table [name=n]").get_property("selectedIndex")
    assert len(column(page, "n")) == (1 if typed else 3) * (1 if chosen else 3)
    ticked = find(page, "#summary-table [value=mse]").is_selected()
    assert find(page, "#summary-table [data-name=mse]").is_displayed() == ticked


def test_a_figure_can_be_enlarged_and_saved(page, saved):
    find(page, "figure img").click()
    assert find(page, "dialog img").size["width"] > 1000
    find(page, "dialog button").click()
    assert saved("figure .png", f"{FILE}-blank.png").startswith(b"\x89PNG")
    assert saved("figure .pdf", f"{FILE}-blank.pdf").startswith(b"%PDF")


def test_the_answers_numbers_are_marked(page):
    assert "trimmed" in find(page, "#answer li:has([data-finding=bias])").text
    marked = page.find_elements("css selector", "#summary-table tr:has([data-finding=bias])")
    assert any("trimmed" in row.text for row in marked)
    assert not any(ODD in row.text for row in marked)


@pytest.mark.slow
def test_5000_cells_come_a_page_at_a_time_and_export_whole(browser, tmp_path, store, saved):
    generators = {"g": {"n": list(range(50)), "p": list(range(50))}}
    browser.get(report_of(store(tmp_path, generators, {"a": {}, "b": {}}, replicates=3)))
    find(browser, "#summary-table [name=next]").click()
    assert find(browser, "#summary-table output").text == "Rows 26\N{EN DASH}50 of 5,000"
    sort_by(browser, "p")
    sort_by(browser, "p")
    assert column(browser, "p") == ["49"] * 25
    assert len(saved("#summary-table [name=csv]", "location-summary.csv").splitlines()) == 5001
