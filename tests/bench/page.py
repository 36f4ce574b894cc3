#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""
usage: tests/bench/page.py [RECORDING]

Measures the HTML page in Chromium: the CPU time of its main thread, which is what a user waits for.
Without a recording, it makes one of a million samples on 1,000 threads.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import scenes, tool  # noqa: E402
from support.browser import Page, browser  # noqa: E402


def busy_ms():
    metrics = browser().execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(1000 * each["value"] for each in metrics if each["name"] == "ThreadTime")


def median_ms(action, arguments):
    times = []
    for argument in arguments:
        before = busy_ms()
        action(argument)
        times.append(busy_ms() - before)
    return f"{statistics.median(times):.0f} ms"


def main(directory):
    recording = sys.argv[1] if sys.argv[1:] else scenes.crowd(directory / "in")
    path = directory / "page.html"
    tool.run("export", "-i", recording, "-o", path)
    browser().execute_cdp_cmd("Performance.enable", {})
    page = Page(path)
    loading = busy_ms()
    print(page.text("#facts"))
    print(f"size    {path.stat().st_size / 1e6:.1f} MB")
    print(f"load    {loading:.0f} ms")
    print("metric ", median_ms(page.press, ["cpu", "thread", "wall"] * 3))
    print("search ", median_ms(lambda key: page.type("#search", key), "start"))
    print("drag   ", median_ms(lambda x: page.drag("#timeline", x, x + 0.5, 60),
                               [0.1, 0.2, 0.3, 0.4] * 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
