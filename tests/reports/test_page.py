"""index.html in headless Chromium, with no network."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "chromium is missing: run scripts/test.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a copy of the page without its folder. The page must not load, log or throw anything."""
    events = []

    def open_page(folder, width=1200):
        alone = shutil.copy(folder / "index.html", tmp_path / "alone.html")
        page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
        page.on("request", lambda request: request.url == alone.as_uri() or events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: events.append(happening))
        page.goto(alone.as_uri())
        return page

    yield open_page
    assert events == []


def test_cells_that_differ_are_marked_and_the_write_is_drawn(conform, write_case, show, tmp_path):
    name = "<img src=x onerror=alert(1)>.json"
    lines = ["t = x.t()", "x[0] = 9", "y = t + 0", "return y"]
    conform(write_case(lines, name), "--fault=stale-view", "--dialect=paddle", "--out", tmp_path, status=1)
    page = show(tmp_path)
    assert page.locator("h3").inner_text().startswith("t of x, then an indexed write to x")
    assert page.locator("#causes .note").inner_text().endswith(name)
    eager, compiled = page.locator(".results > tbody > tr").nth(1).locator(".cells").all()
    assert eager.locator("td").all_inner_texts() == ["9", "3", "9", "4"]
    assert (eager.locator("mark").all_inner_texts(), compiled.locator("mark").all_inner_texts()) == (
        ["9", "9"],
        ["1", "2"],
    )
    rows = [row.locator("text").all_text_contents() for row in page.locator(".memory g").all()]
    assert rows == [["x [2, 2]", "0", "1", "2", "3"], ["t [2, 2]", "0", "2", "1", "3"], ["x[0] = 9"]]
    assert [cell.get_attribute("class") for cell in page.locator(".write rect").all()] == [
        "on",
        "on",
        None,
        None,
    ]


def test_a_campaign_puts_causes_first_and_its_repro_can_be_copied(conform, show, tmp_path):
    faults = ["--fault=noop-alias", "--fault=gapped-write", "--programs=500", "--seed=1"]
    conform("fuzz", "--out", tmp_path / "first", *faults, status=1)
    conform("accept", tmp_path / "first/findings/noop-alias", "--corpus", tmp_path / "corpus", status=0)
    conform("fuzz", "--out", tmp_path / "out", *faults, "--corpus", tmp_path / "corpus", status=1)
    page = show(tmp_path / "out", width=400)
    assert page.locator("#causes td:first-child").all_inner_texts() == ["new", "known"]
    assert page.locator("h2").all_inner_texts() == [
        "Bugs found over time",
        "Verdicts",
        "Where the time went",
        "Coverage",
        "Versions and commands",
    ]
    assert page.locator(".chart circle").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 400

    page.locator("#gapped-write summary").click()
    page.locator("#gapped-write button").click()
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").press("Control+V")
    (tmp_path / "pasted.json").write_text(page.locator("textarea").input_value())
    conform(tmp_path / "pasted.json", status=1)


def test_wrong_results_come_first_and_the_filters_hide_the_rest(conform, show, tmp_path, summary_in):
    faults = [f"--fault={fault}" for fault in ("accept-illegal", "merged-results", "gapped-write")]
    flags = [*faults, "--programs=800", "--seed=1"]
    conform("fuzz", "--out", tmp_path / "first", *flags, status=1)
    conform("accept", tmp_path / "first/findings/merged-results", "--corpus", tmp_path / "corpus", status=0)
    conform("fuzz", "--out", tmp_path / "out", *flags, "--corpus", tmp_path / "corpus", status=1)
    summary, page = summary_in(tmp_path / "out"), show(tmp_path / "out")
    titles = {finding["id"]: finding["title"] for finding in summary["findings"]}

    def shown(**filters):
        for name, value in filters.items():
            page.select_option(f"#filters [name={name}]", label=value)
        rows = page.locator("#causes .title a:visible").all_inner_texts()
        assert page.locator("article h3:visible").all_inner_texts() == rows
        return rows

    assert shown() == [titles["gapped-write"], titles["accepted-write"], titles["merged-results"]]
    assert shown(harm="illegal accepted") == [titles["accepted-write"]]
    assert shown(status="known") == []
    assert shown(harm="any") == [titles["merged-results"]]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", page.locator("time").inner_text())
    assert summary["version"] in page.locator("p").first.inner_text()
