# SPDX-License-Identifier: GPL-2.0-only
"""The HTML page, used with a mouse and a keyboard in Chromium."""

import re

import pytest
from selenium.webdriver import Keys

from support import scenes, tool
from support.browser import Page, js, settle
from support.synth import MS

LANES, FLAME = "#lanes canvas", "#flame canvas"
GUTTER = 170


def row(number):
    """The middle of a lane, or of a row of the flame graph."""
    return 18 * number + 8


def show(scene, directory, *options):
    tool.run("export", "-i", scene(directory / "in"), "-o", directory / "page.html", *options)
    return Page(directory / "page.html")


@pytest.fixture
def page(tmp_path):
    page = show(scenes.build, tmp_path)
    yield page
    assert not page.complaints()


def in_lanes(page, fraction):
    width = page.find(LANES).size["width"]
    return (GUTTER + fraction * (width - GUTTER)) / width


def legend(page):
    colors = js("return [...document.querySelectorAll('#legend .swatch')]"
                ".map((swatch) => swatch.style.background)")
    return {"#%02x%02x%02x" % tuple(map(int, re.findall(r"\d+", color))): name
            for color, name in zip(colors, page.texts("#legend li"))}


def test_it_needs_no_other_file(page, tmp_path):
    assert js("return performance.getEntriesByType('resource').length") == 0
    assert "//" not in "".join(re.findall(r"\b(?:src|href)=\S+|url\(\S+|https?:\S+",
                                          (tmp_path / "page.html").read_text()))


def test_verdict(page):
    assert page.text("#elapsed").startswith("1.00 s elapsed, with 1.90 s of CPU time")
    assert page.texts("#parts li") == ["parallel work 40.0%", "serial work 30.0%",
                                       "waiting for I/O 28.0%", "waiting for a CPU 2.0%"]
    assert any("flush" in fix and "300 ms" in fix for fix in page.texts("#fixes li"))
    assert not page.find("#warnings").is_displayed()


def test_warnings_are_shown(tmp_path):
    page = show(scenes.rough, tmp_path)
    assert page.texts("#warnings li") == tool.report(tmp_path / "in")["warnings"] != []
    assert page.find("#warnings").is_displayed()


def test_timeline_lanes_and_path(page):
    times = [0.1, 0.4, 0.7, 0.89, 0.95]
    assert [page.hover("#timeline", x, 60)[0].split()[0] for x in times] == [
        "1.0", "4.0", "0.0", "0.0", "1.0"]
    names = legend(page)
    assert [names.get(page.color("#timeline", x, 40)) for x in times] == [
        None, "running", None, None, None]
    assert [names[page.color(LANES, in_lanes(page, x), row(0))] for x in times] == [
        "running", "blocked: lock", "blocked: io", "runnable", "running"]
    assert [names[page.color("#path", x, 26)] for x in times] == [
        "running", "running", "blocked: io", "runnable", "running"]
    assert page.hover("#path", 0.4, 35)[0] == "worker 106, on the path for 400 ms"
    assert page.hover(LANES, in_lanes(page, 0.7), row(0)) == [
        "main 101", "blocked: io 100.0%", "280 ms in main → main → flush → [wait:io]"]


def test_dragging_filters_the_rest(page):
    page.drag("#timeline", 0.65, 0.85, 60)
    assert page.total() == pytest.approx(200 * MS, abs=2 * MS)
    assert page.rows() == {"flush [wait:io]": "100.0%"}
    assert page.text("#thread-count") == "2 threads"
    assert page.hover(FLAME, 0.99, row(3))[0] == "flush"
    assert legend(page)[page.color("#path", 0.05, 26)] == "blocked: io"
    page.press("Show the whole run")
    assert page.total() == 1000 * MS

    page.click("#phases", 0.4, 8)
    assert page.rows() == {"compile": "100.0%"}
    page.drag(LANES, in_lanes(page, 0.75), in_lanes(page, 0.25), row(0))
    assert page.total() == pytest.approx(200 * MS, abs=2 * MS)


def test_metric_switch(page):
    assert page.rows()["compile"] == "40.0%"
    for metric, total, share in [("cpu", 1900, "84.2%"), ("thread", 3600, "44.4%"),
                                 ("critical", 1000, "40.0%")]:
        page.press(metric)
        assert (page.total(), page.rows()["compile"]) == (total * MS, share)
        assert ("listen [wait:poll]" in page.rows()) == (metric == "thread")


def test_a_lane_selects_its_thread(page):
    page.click(LANES, 0.01, row(1))
    assert (page.total(), page.rows()) == (100 * MS, {"compile": "100.0%"})
    page.type("body", Keys.ESCAPE)
    assert page.total() == 1000 * MS


def test_zoom(page):
    assert page.hover(FLAME, 0.4, row(3))[:2] == ["parse",
                                                  "200 ms, 20.0% of all, 33.3% of its caller"]
    page.click(FLAME, 0.4, row(3))
    assert [page.hover(FLAME, x, row(3))[0] for x in (0.01, 0.99)] == ["parse", "parse"]
    assert [page.hover(FLAME, x, row(4))[:1] for x in (0.24, 0.26)] == [["read"], []]
    page.press("Zoom out")
    assert page.hover(FLAME, 0.99, row(3))[0] == "compile"


def test_search(page):
    before = [page.color(FLAME, x, row(3)) for x in (0.45, 0.9)]
    page.type("body", "/PARSE")
    assert page.text("#matched") == "20.0% matches"
    assert [page.color(FLAME, x, row(3)) == color
            for x, color in zip((0.45, 0.9), before)] == [True, False]
    # The thread and the function below it are counted once.
    page.type("#search", Keys.BACKSPACE * 5 + "main")
    assert page.text("#matched") == "60.0% matches"
    page.type("#search", "(")
    assert page.text("#matched") == "no match"


def test_a_source_without_switches(tmp_path):
    page = show(scenes.without_switches, tmp_path)
    assert page.texts("#metrics button") == ["wall", "cpu", "thread"]
    page.drag("#timeline", 0.8, 0.95, 60)
    assert page.rows() == {"b": "100.0%"}


def test_a_million_samples_and_a_thousand_threads(tmp_path):
    page = show(scenes.crowd, tmp_path, "--metric", "cpu")
    assert page.text("#facts").startswith("1,000 threads · 1,000,000 samples")
    assert page.total() == 1_000_000 * MS
    # What keeps it responsive: no element for each thread or frame, and no canvas beyond sight.
    assert js("return document.querySelectorAll('*').length") < 500
    assert page.find(LANES).size["height"] < 300

    js("document.querySelector('#lanes').scrollTop = 1e6")
    settle()
    assert page.hover(LANES, 0.01, page.find(LANES).size["height"] - 8)[0] == "t1000 1000"
    page.drag("#timeline", 0.25, 0.5, 60)
    assert page.total() == pytest.approx(250_000 * MS, rel=0.01)
    page.type("#search", "step3")
    assert page.text("#matched") == "10.0% matches"
    assert not page.complaints()
