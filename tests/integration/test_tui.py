# SPDX-License-Identifier: GPL-2.0-only
"""The interactive report, under tmux."""

import os
import re
import select

import pytest

from support import scenes, tool
from support.terminal import Terminal

READY = "? keys"


def rows(screen):
    """The tree, as [(share, name)]."""
    return re.findall(r"^ *([\d.]+)%(?: +(?:[\d.]+ [num]?s|-)){2,3} +[-+ ] (\S.*?)(?:  .*)?$",
                      screen, re.MULTILINE)


def names(screen):
    return [name for _, name in rows(screen)]


def start(directory, command="parprof report", scene=scenes.build, **size):
    scene(directory / "parprof.data")
    return Terminal(directory, command, **size)


@pytest.fixture
def terminal(tmp_path):
    with start(tmp_path) as terminal:
        terminal.until(READY)
        yield terminal


def test_the_first_screen(terminal, tmp_path):
    screen = terminal.screen()
    assert tool.run("report", "-i", tmp_path / "parprof.data").stdout.split("\n")[0] in screen
    assert rows(screen) == [("60.0", "main"), ("60.0", "main"), ("30.0", "flush"),
                            ("28.0", "[wait:io]"), ("2.0", "[wait:cpu]"), ("20.0", "parse"),
                            ("10.0", "link"), ("40.0", "worker"), ("40.0", "start"),
                            ("40.0", "compile")]
    top = re.search(r"^    4 (.*)$", screen, re.MULTILINE)[1]
    assert (top.index("█") / 113, top.rindex("█") / 113) == pytest.approx((0.2, 0.6), abs=0.02)
    assert "Share" not in terminal.press("q", until="status 0")


def test_folding(terminal):
    terminal.press("C", until=lambda screen: names(screen) == ["main", "worker"])
    terminal.press("Down", "Enter", until=lambda screen: names(screen)[1:] == ["worker", "start"])
    terminal.press("Right", "Right", until="compile  ")
    screen = terminal.press("Left", "Left", "Left", "Home", "e", until="  [wait:cpu]")
    assert "start" not in names(screen) and "read" not in names(screen)
    terminal.press("E", until=lambda screen: {"read", "compile"} <= set(names(screen)))


def test_metrics(terminal):
    assert rows(terminal.press("m", until="cpu 1.90 s"))[0] == ("84.2", "worker")
    assert ("27.8", "logger") in rows(terminal.press("m", until="thread 3.60 s"))
    assert "logger" not in names(terminal.press("m", until="critical 1.00 s"))
    assert rows(terminal.press("1", until="wall 1.00 s"))[0] == ("60.0", "main")


def test_bottom_up_and_sorting(terminal):
    assert names(terminal.press("b", until="bottom-up, by total")) == [
        "compile", "flush", "parse", "link", "read", "flush"]
    assert names(terminal.press("s", "s", until="by name")) == [
        "compile", "flush", "flush", "link", "parse", "read"]
    screen = terminal.press("s", "s", "b", until="top-down, by self")
    assert [name for name in names(screen) if name in ("parse", "link", "flush")] == [
        "parse", "link", "flush"]


def test_search_unfolds(terminal):
    screen = terminal.press("C", "/", "REAx", "BSpace", "Enter", until="1 row matches 'REA'")
    assert "read" in names(screen) and "compile" not in names(screen)
    terminal.press("/", "[wait", "Enter", "n", "N", until="2 rows match")
    terminal.press("/", "qq", "Enter", until="Nothing matches 'qq'")


def test_phases_limit_the_tree(terminal):
    assert rows(terminal.press("]", "]", until="phase 2 of 4"))[-1] == ("100.0", "compile")
    terminal.press("Escape", until="wall 1.00 s")


def test_the_verdict_gives_way(terminal):
    terminal.resize(80, 12)
    assert "3. " not in terminal.until("(v shows the rest)")
    assert "Share" not in terminal.press("v", until="3. ")
    assert "elapsed" not in terminal.press("v", until="Share")


def test_help(terminal):
    assert not rows(terminal.press("?", until="next and previous match"))
    assert rows(terminal.press("q", until=READY))


def test_resizing(terminal):
    terminal.resize(60, 10)
    terminal.until(lambda screen: "Total" in screen and "Self" not in screen)
    terminal.press("End", until=lambda screen: re.search(r"40.0%.*compile", screen))
    for size in (1, 1), (200, 2), (3, 50), (40, 18):
        terminal.resize(*size)
        terminal.press("v", "v", "v", "?", "j", "PPage", until="")
    terminal.resize(150, 50)
    terminal.until(lambda screen: len(rows(screen)) == 10 and "libcc.so" in screen)


def test_samples_count_by_weight(tmp_path):
    with start(tmp_path, scene=scenes.unequal_weights) as terminal:
        assert rows(terminal.until(READY))[2:] == [("90.0", "heavy"), ("10.0", "light")]


def test_names_stay_text(tmp_path):
    with start(tmp_path, scene=scenes.hostile_names) as terminal:
        assert (set(names(terminal.until(READY))) ==
                {*scenes.NAMES.values(), scenes.SHOWN_COMM, "main"})
        terminal.press("/", "NAÏVE", "Enter", until="1 row matches")


def test_options_and_a_recording_on_standard_input(tmp_path):
    command = "cat parprof.data | parprof report --tui -i - --metric critical --time 0.6,0.8"
    with start(tmp_path, command) as terminal:
        assert rows(terminal.until("critical 200 ms"))[-1] == ("100.0", "[wait:io]")
        terminal.press("q", until="status 0")


def test_a_source_without_switches(tmp_path):
    with start(tmp_path, scene=scenes.without_switches) as terminal:
        assert ("75.0", "a") in rows(terminal.until(READY))
        terminal.press("]", "4", until="no critical metric")


@pytest.mark.parametrize("setting, colored, blocks", [
    ("NO_COLOR=", True, True), ("NO_COLOR=1", False, True), ("LC_ALL=C", True, False)])
def test_colours_and_letters(tmp_path, setting, colored, blocks):
    with start(tmp_path, f"{setting} parprof report") as terminal:
        screen = terminal.until(READY)
        assert bool(re.search(r"\x1b\[3[1-7]m", terminal.screen("-e"))) == colored
        assert ("█" in screen, "###" in screen) == (blocks, not blocks)


@pytest.mark.parametrize("command", ["parprof report | cat", "TERM=dumb parprof report",
                                     "TERM=nonesuch parprof report", "parprof report --stdio"])
def test_text_where_it_cannot_run(tmp_path, command):
    with start(tmp_path, command, lines=100) as terminal:
        assert "compile" in terminal.until("status 0")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_stray_bytes_from_the_keyboard(tmp_path, locale):
    with start(tmp_path, f"LC_ALL={locale} parprof report") as terminal:
        terminal.until(READY)
        terminal.press("-H", "c3", "a9", *["ff"] * 40, "00", until=READY)
        terminal.press("2", until="cpu 1.90 s")
        terminal.press("-H", "2f", "c3", "0d", until="Nothing matches '\\xc3'")


def test_an_interrupt_restores_the_terminal(tmp_path):
    with start(tmp_path, "trap : INT; stty -g >before; parprof report; stty -g >after") as terminal:
        terminal.until(READY)
        assert "Share" not in terminal.press("C-c", until="status 0")
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text()


def test_it_ends_with_its_terminal(tmp_path):
    with start(tmp_path, """sh -c 'trap "" HUP; echo $$ >pid; exec parprof report'""") as terminal:
        terminal.until(READY)
        process = os.pidfd_open(int((tmp_path / "pid").read_text()))
    assert select.select([process], [], [], 120)[0]
    os.close(process)
