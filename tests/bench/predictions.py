# SPDX-License-Identifier: GPL-2.0-only
"""What whatif predicts, against the changed program run again. These parts need no peer."""

import json
import statistics

from bench import programs
from bench.running import build, measure
from bench.table import print_table
from support import shapes, tool


def record(path, *command, prefix=""):
    measure(*prefix.split(), tool.PARPROF, "record", "-q", "-o", path, "--", *command)


def median_of(answers):
    return sorted(answers, key=lambda answer: answer["predicted_ns"])[len(answers) // 2]


def error(answer, key, truth):
    return 100 * (answer[key] - truth) / answer["elapsed_ns"]


def shell(command):
    return "sh", "-c", f"{{ {command}; }} >/dev/null"


def compare(change, path):
    """One round: the answer from a recording, and the nanoseconds of the rerun."""
    before, after = [measure(*shell(each)).cpu for each in change.alone] or (1, 1)
    record(path, *shell(change.before), prefix=change.prefix)
    truth = measure(*shell(change.after)).seconds * 1e9
    question = change.question.format(round(100 - 100 * after / before))
    return tool.whatif(path, *question.split()), truth


def real_programs(perf, rounds):
    programs.prepare()
    rows, errors, inside = [], [], 0
    for index, change in enumerate(programs.CHANGES):
        answers, truths = zip(*(compare(change, f"{index}.data") for _ in range(rounds)))
        answer, truth = median_of(answers), statistics.median(truths)
        errors.append(error(answer, "predicted_ns", truth))
        within = answer["low_ns"] <= truth <= answer["high_ns"]
        inside += within
        elapsed, predicted, low, high = (f"{answer[f'{key}_ns'] / 1e9:.2f}"
                                         for key in ("elapsed", "predicted", "low", "high"))
        rows.append([change.name, elapsed,
                     f"{error(answer, 'replayed_ns', answer['elapsed_ns']):+.1f}%",
                     f"{predicted} ({low} to {high})",
                     f"{truth / 1e9:.2f}" + " (outside)" * (not within), f"{errors[-1]:+.1f}%"])
    print_table(["Change", "Before, s", "Replay", "Predicted, s", "Rerun, s", "Error"], rows)
    print(f"The median error is {statistics.median(map(abs, errors)):.1f}%, and the rerun is "
          f"inside the range in {inside} of {len(rows)}.\n")


def known_shapes(perf, rounds):
    program, rows = tool.workload("shapes"), []
    for shape in shapes.STEPS:
        paths = [f"{shape}.{index}" for index in range(rounds)]
        for path in paths:
            record(path, program, shape)
        errors = {}
        for change in shapes.changes(shape):
            answer = median_of([tool.whatif(path, "--faster", change) for path in paths])
            reruns = [json.loads(measure(program, shape, change).output) for _ in paths]
            truth = statistics.median(rerun["elapsed_ns"] for rerun in reruns)
            errors[change] = error(answer, "predicted_ns", truth)
        replay = max((error(answer, "replayed_ns", answer["elapsed_ns"])
                      for answer in map(tool.whatif, paths)), key=abs)
        worst = max(errors, key=lambda change: abs(errors[change]))
        rows.append([shape, f"{replay:+.1f}%",
                     f"{statistics.median(map(abs, errors.values())):.1f}%",
                     f"{errors[worst]:+.1f}%, at `{worst}`"])
    print_table(["Shape", "Worst replay", "Median error", "Worst error"], rows)


def whatif_speed(perf, rounds):
    rows = []
    for seconds in (60, 600):
        record("build.data", *build(seconds))
        costs = [measure(tool.PARPROF, "whatif", "build.data") for _ in range(rounds)]
        answer = tool.whatif("build.data")
        rows.append([f"{answer['elapsed_ns'] / 1e9:.0f}",
                     f"{error(answer, 'replayed_ns', answer['elapsed_ns']):+.1f}%",
                     f"{statistics.median(cost.seconds for cost in costs):.2f}",
                     f"{statistics.median(cost.megabytes for cost in costs):.0f}"])
    print_table(["Building, s", "Replay", "whatif, s", "MB"], rows)
