# SPDX-License-Identifier: GPL-2.0-only
"""Reads the named values of samples."""

from support import tool

EXAMPLES = tool.BUILD / "examples"


def in_function(path, function, name):
    """The values `name` of the samples whose leaf is `function`."""
    found = [event["values"][name] for event in tool.script(path)
             if "values" in event and event["stack"] and event["stack"][0]["sym"] == function]
    assert len(found) >= 10
    return found


def check_tiers(path):
    assert set(in_function(path, "in_fast_extent", "bpf")) == {0}
    assert set(in_function(path, "in_slow_extent", "bpf")) == {1}
