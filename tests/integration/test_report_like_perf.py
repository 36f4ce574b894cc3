# SPDX-License-Identifier: GPL-2.0-only
"""The operand and the options that a user of perf report types."""

import textwrap

import pytest

from support import tool
from support.synth import MS, Schedule


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    plan = Schedule()
    main = plan.thread("main", root=True)
    main.run(60 * MS, "main;load;copy").run(20 * MS, "main;save;copy")
    main.run(10 * MS, "main;pair<a,b>").wait(10 * MS, "main;rest").exit()
    return plan.write(tmp_path_factory.mktemp("perf") / "my file.data")


def rows(path, *options):
    return tool.run("report", path, "-q", "--sort", "sym", *options).stdout


def chains(path, *options):
    lines = rows(path, "-S", "copy", *options).splitlines()[1:]
    return textwrap.dedent("\n".join(lines)).strip("\n")


@pytest.mark.parametrize("command", ["report", "script", "export --format folded"])
def test_the_recording_as_an_operand(path, command):
    command = command.split()
    assert tool.run(*command, path).stdout == tool.run(*command, "-i", path).stdout != ""
    assert "name one recording" in tool.run(*command, path, path, status=2).stderr


def test_samples_periods_and_separators(path):
    assert rows(path, "-n", "--show-total-period", "-t,").splitlines() == [
        "80.00%,88.89%,-,80,80000000,copy", "10.00%,11.11%,-,10,10000000,pair<a.b>",
        "10.00%,0.00%,10.0 ms,0,10000000,rest,[wait:sleep]"]
    report = tool.report(path, "-n", "--time", "50ms,")
    assert sum(row["samples"] for row in report["rows"]) == 40


GRAPH = """\
|
---copy
   |
   |--75.00%--load
   |          main
   |
    --25.00%--save
              main"""


@pytest.mark.parametrize("options", ["-g", "-g graph", "-ggraph,0.5,callee", "--call-graph -n",
                                     "-ng", "--call-graph=g,function,percent", "-g fractal",
                                     "-g -H"])
def test_a_graph(path, options):
    assert chains(path, *options.split()) == GRAPH


@pytest.mark.parametrize("options, expected", [
    ("-g folded", "75.00% copy;load;main\n25.00% copy;save;main"),
    ("-g folded,caller,count", "60 main;load;copy\n20 main;save;copy"),
    ("-G -g folded,30,period", "60000000 main;load;copy"),
    ("-g folded,0,1", "75.00% copy;load;main"),
    ("-g folded --max-stack 1", "100.00% copy;[beyond --max-stack]"),
    ("-g flat,50", "75.00%\n    copy\n    load\n    main"),
    ("-g none", ""),
])
def test_other_styles(path, options, expected):
    assert chains(path, *options.split()) == expected


def test_shares_of_the_whole_and_of_the_parent(path):
    assert "--60.00%--load" in rows(path, "-g", "graph")
    assert "--75.00%--load" in rows(path, "-g", "fractal")


def test_children_show_their_callees(path):
    assert rows(path, "--children", "-g", "folded").splitlines()[1:5] == [
        "60.00% main;load;copy", "20.00% main;save;copy", "10.00% main;pair<a,b>",
        "10.00% main;rest;[wait:sleep]"]


def test_g_leaves_a_recording_alone(path):
    assert "---copy" in tool.run("report", "-g", path).stdout


def test_options_that_change_nothing(path):
    assert (rows(path, "-f", "-v", "--header", "--inline", "-s", "overhead,symbol", "-c", "main",
                 "-d", "program") == rows(path))
    header = tool.run("report", path, "--header-only").stdout
    assert header.splitlines()[-1].startswith("Source")


@pytest.mark.parametrize("options, words", [
    ("-g grpah", "did you mean 'graph'"), ("-g 1,2.5", "count of branches"),
    ("-g 1x", "percentage"), ("--max-stack 0", "number of frames"), ("-t .", "separator"),
    ("-g --json", "--tree"),
])
def test_bad_values(path, options, words):
    assert words in tool.run("report", path, *options.split(), status=2).stderr
