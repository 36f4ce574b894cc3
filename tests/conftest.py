# SPDX-License-Identifier: GPL-2.0-only
"""Ends every run with the line "N passed, N failed"."""

import collections
import json
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--tally", type=Path, help="a file that adds up the counts of several runs")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or hasattr(config, "workerinput"):
        return
    counts = collections.Counter({kind: len(reporter.stats.get(kind, []))
                                  for kind in ("passed", "failed", "error", "skipped")})
    if tally := config.getoption("tally"):
        counts.update(json.loads(tally.read_text()) if tally.exists() else {})
        tally.write_text(json.dumps(counts))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed'] + counts['error']} failed{skipped}")
