# SPDX-License-Identifier: GPL-2.0-only
"""Figures and tables, as Markdown."""

import statistics


def print_table(head, rows):
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def spread(values, form="{:.2f}"):
    """The median, and the range around it."""
    middle, low, high = (form.format(f(values)) for f in (statistics.median, min, max))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle


def ratio(ours, theirs):
    base = statistics.median(theirs)
    return f"{statistics.median(ours) / base:.3f}" if base > 0 else "noise"
