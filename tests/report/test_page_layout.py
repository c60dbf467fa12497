"""A full report on a laptop, on a phone and on paper, in headless Chromium."""

import base64
import re
import shutil
import subprocess

import numpy as np
import pytest

from simstudy.report import write_page

LONG_SOURCE = "def impute(x):\n" + "    x = x + 1\n" * 20 + "    return the_last_line\n"


def function(name, **described):
    return {"name": name, "doc": "", "source": f"def {name}(): ...", **described}


@pytest.fixture(scope="module")
def address(tmp_path_factory, store):
    def edit(runs):
        runs.loc[1, ["abs_error", "run_status", "run_message"]] = np.nan, "partial", "No metric"
        metrics = {f"abs_error[part {i}]": runs["se"] for i in range(14)}
        return runs.assign(run_excluded=(runs["n"] == 10) & (runs["replicate"] == 0), **metrics)

    helpers = [{"name": "helper", "source": "def helper(): return folded_away"}]
    folder = store(
        tmp_path_factory.mktemp("results"),
        {"student": {"n": list(range(10, 130, 10))}},
        replicates=12,
        edit=edit,
        own={"middle": lambda se: np.median(se)},
        labels={"n": "$n_1$"},
        steps=[function("impute", source=LONG_SOURCE, helpers=helpers, varies=["seconds"])],
        exclusions=[function("separated")],
        requirements=["numpy==2.4.6"],
        read={"data/a.csv": "0123abcd", "absent.csv": None},
    )
    return write_page(folder, folder, {}).as_uri()


@pytest.fixture
def screen(browser, address):
    def show(width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.get(address)
        return browser

    yield show
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def in_view(page, selector):
    """Whether an element is on the screen from edge to edge, with nothing over it."""
    script = """const found = document.querySelector(arguments[0]);
        const box = found.getBoundingClientRect();
        return [box.left + 2, box.right - 2].every(
            x => found.contains(document.elementFromPoint(x, box.top + box.height / 2)));"""
    return page.execute_script(script, selector)


def test_it_shows_steps_rules_counts_and_what_a_reader_needs(screen):
    page = screen(1280, 800)

    def text(selector):
        return page.find_element("css selector", selector).get_property("textContent")

    assert "folded_away" in text("#methods") and "middle" in text("#measures")
    assert "3 of 432 runs" in text("#exclusions") and "def separated" in text("#exclusions")
    assert re.search(r"Bias.*\(.*\(.*1101$", text("#exclusions-table tbody tr"))
    assert "1 of 432 runs are partial" in text("#failures")
    assert "seconds of impute" in text("#varying")
    assert text("#requirements") == "numpy==2.4.6"
    assert "0123abcd" in text("#files") and "absent" in text("#files dd:last-child")
    assert text("#summary-table th sub") == "1"
    assert page.get_log("browser") == []


def test_on_a_laptop_coverage_shows_and_headings_and_row_labels_stay(screen):
    page = screen(1280, 600)
    page.execute_script("document.querySelector('#summary-table .scroll').scrollIntoView()")
    assert in_view(page, "#summary-table [data-name=coverage]")
    page.execute_script("document.querySelector('#summary-table .scroll').scrollTo(1e4, 1e4)")
    assert not in_view(page, "#summary-table [data-name=bias]")
    for selector in ("th:last-child", "th:first-child", "tbody tr:last-child td:nth-child(2)"):
        assert in_view(page, f"#summary-table {selector}")


def test_on_a_phone_results_show_with_their_cells_name(screen):
    page = screen(375, 700)
    page.execute_script("document.querySelector('#summary-table tbody').scrollIntoView()")
    for selector in ("td.level", "td[data-label=Method]", "td[data-label=Coverage]"):
        assert in_view(page, f"#summary-table {selector}")
    assert page.execute_script("return document.documentElement.scrollWidth") == 375


def test_print_has_every_row_column_heading_and_line_of_source(screen):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on PATH")
    page = screen(1280, 800)
    pdf = base64.b64decode(page.execute_cdp_cmd("Page.printToPDF", {})["data"])
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode()
    assert "the_last_line" in text and "folded_away" in text
    summary = text.partition("Each value has only")[2].partition("Further measures")[0]
    row = re.compile(r"^ *\d+ +(?:mean|trimmed) .*", re.MULTILINE)
    parts = len(re.findall(r"^ *120 +mean", summary, re.MULTILINE))
    assert parts > 1 and len(row.findall(summary)) == 36 * parts
    assert "part 13" in summary and "Excluded" in summary
    for sheet in summary.split("\f"):
        assert not row.search(sheet) or "Method" in sheet[: row.search(sheet).start()]
    assert page.find_elements("css selector", ".printed") == []
