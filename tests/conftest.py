# SPDX-License-Identifier: GPL-2.0-only
"""Ends every run with the line "N passed, N failed"."""

import pytest

pytest.register_assert_rewrite("support")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter:
        return
    counts = {kind: len(reporter.stats.get(kind, []))
              for kind in ("passed", "failed", "error", "skipped")}
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed'] + counts['error']} failed{skipped}")
