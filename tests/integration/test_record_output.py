# SPDX-License-Identifier: GPL-2.0-only
"""What an output may replace, where it goes, and whose it is."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from support import scenes, tool

RECORD = ("record", "--source", "events")
SUDO = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65533"}
WRITERS = {"export": (("export", "--format", "folded"), (), 1),
           "stat": (("stat", "--json"), ("true",), 125)}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes.build(tmp_path / "parprof.data")


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def owner(path):
    return os.stat(path).st_uid, os.stat(path).st_gid


@pytest.mark.parametrize("room", [0, 16, 300])
def test_earlier_files_stay_until_the_new_one_holds_data(room):
    Path("parprof.data.old").write_text("the one before")
    before = files()
    done = tool.run(*RECORD, tool.workload("situations"), "naps", 20, status=125,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert "File too large" in done.stderr and "parprof.data is as it was" in done.stderr
    assert files() == before


def test_a_recorder_that_is_killed_before_it_has_data_leaves_nothing():
    before = files()
    tool.run(*RECORD, "-D", "10min", "sh", "-c", "kill -9 $PPID", status=-9)
    assert files() == before


def test_an_empty_file_does_not_replace_the_old_one():
    Path("parprof.data").write_text("")
    Path("parprof.data.old").write_text("the one before")
    tool.run(*RECORD, "true")
    assert Path("parprof.data.old").read_text() == "the one before"


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("kind", ["parprof", "perf"])
def test_a_recording_is_not_replaced(writer, kind):
    options, operands, status = WRITERS[writer]
    if kind == "perf":
        subprocess.run(["perf", "record", "-qBN", "-o", "other", "true"], check=True)
    else:
        scenes.build(Path("other"))
    before = files()
    assert "is a recording" in tool.run(*options, "-o", "other", *operands, status=status).stderr
    assert files() == before


@pytest.mark.parametrize("writer, name", [("export", "/dev/stdout"), ("export", "/dev/fd/1"),
                                          ("export", "/proc/self/fd/1"), ("stat", "/dev/stdout")])
def test_standard_output_is_appended_to(writer, name):
    options, operands, _ = WRITERS[writer]
    Path("log").write_text("first\n")
    with open("log", "a") as log:
        subprocess.run([tool.PARPROF, *options, "-o", name, *operands], stdout=log, check=True,
                       env=SUDO)
    first, *rest = Path("log").read_text().splitlines()
    assert first == "first" and rest and owner("log") == (0, 0)


@pytest.mark.parametrize("source", ["bpf", "events"])
def test_closed_streams_stay_closed_and_out_of_the_file(source):
    probe = "for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && exit 1; done; exit 7"
    done = subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", tool.PARPROF, "record",
                           "--source", source, "sh", "-c", probe])
    assert done.returncode == 7 and tool.report("parprof.data")["complete"]
    assert b"parprof: " not in Path("parprof.data").read_bytes()


def test_a_closed_stream_is_no_output():
    done = tool.run("export", "--format", "svg", "-o", "/dev/stdout", status=1,
                    preexec_fn=lambda: os.close(1))
    assert "Bad file descriptor" in done.stderr


def test_under_sudo_new_files_belong_to_the_user():
    Path("roots.svg").write_text("root's")
    tool.run(*RECORD, "true", env=SUDO)
    tool.run("stat", "-o", "counts", "true", env=SUDO)
    for name in ("new.svg", "roots.svg"):
        tool.run("export", "-o", name, env=SUDO)
    assert {path.name: owner(path) for path in Path().iterdir()} == {
        **dict.fromkeys(["parprof.data", "counts", "new.svg"], (65534, 65533)),
        **dict.fromkeys(["parprof.data.old", "roots.svg"], (0, 0))}
    assert os.stat("parprof.data").st_mode & 0o777 == 0o600


def test_under_sudo_a_link_gives_no_file_away():
    Path("secret").write_text("root's")
    os.link("secret", "hard")
    os.symlink("secret", "soft")
    tool.run(*RECORD, "-o", "hard", "true", env=SUDO)
    tool.run(*RECORD, "-o", "soft", "true", env=SUDO, status=125)
    assert owner("secret") == (0, 0) and Path("secret").read_text() == "root's"
