# SPDX-License-Identifier: GPL-2.0-only
"""The shapes of tests/workloads/shapes.c, with the steps that each has."""

STEPS = {
    "arms": "parse render pack",
    "long-main": "parse render pack",
    "overlap": "fetch parse",
    "empty-queue": "parse render",
    "full-queue": "parse render",
    "hot-lock": "parse update",
    "warm-lock": "parse update",
    "barrier": "parse render pack",
    "quick-pool": "parse render",
    "backlog": "render pack",
    "job-slots": "render pack",
    "pipeline": "fetch parse render",
    "nested": "parse fetch store",
    "late-join": "render",
    "metronome": "parse pack",
}


def changes(shape):
    return [f"{step}={percent}" for step in STEPS[shape].split() for percent in (50, 100)]
