# SPDX-License-Identifier: GPL-2.0-only
"""Where `export` writes, and what it leaves alone."""

import resource
import subprocess

import pytest

from support import scenes, tool
from support.terminal import Terminal

FORMATS = {"folded": "a.folded", "svg": "a.SVG", "html": "a.html", "pprof": "a.pb.gz",
           "perfetto": "a.pftrace", "speedscope": "a.speedscope.json"}


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return scenes.build(tmp_path / "parprof.data")


@pytest.mark.parametrize("form", FORMATS)
def test_a_suffix_names_the_format(tmp_path, form):
    assert tool.run("export", "-o", FORMATS[form]).stdout == ""
    assert ((tmp_path / FORMATS[form]).read_bytes() ==
            tool.run("export", "--format", form, text=False).stdout != b"")


@pytest.mark.parametrize("options, status, words", [
    ([], 2, "choose a --format"),
    (["-o", "a.txt"], 2, "choose a --format"),
    (["--format", "htlm"], 2, "did you mean 'html'"),
    (["--format", "svg", "--metric", "walls"], 2, "did you mean 'wall'"),
    (["--format", "svg", "parprof.data", "more"], 2, "more"),
    (["--format", "svg", "-o", ""], 2, "needs a file name"),
    (["--format", "svg", "-o", "./parprof.data"], 2, "the recording itself"),
    (["--format", "svg", "-o", "absent/a"], 1, "absent/a"),
    (["--format", "svg", "-o", "."], 1, "directory"),
])
def test_mistakes_are_explained(tmp_path, recording, options, status, words):
    before = recording.read_bytes()
    assert words in tool.run("export", *options, status=status).stderr
    assert list(tmp_path.iterdir()) == [recording] and recording.read_bytes() == before


def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "precious").write_text("keep")
    (tmp_path / "a.svg").symlink_to("precious")
    (tmp_path / "b.svg").symlink_to("unborn")
    for name in "a.svg", "b.svg":
        assert "symbolic link" in tool.run("export", "-o", name, status=1).stderr
    assert (tmp_path / "precious").read_text() == "keep"
    assert not (tmp_path / "unborn").exists()


@pytest.mark.parametrize("name", FORMATS.values())
def test_a_failure_costs_no_file(tmp_path, recording, name):
    old = tmp_path / name
    old.write_text("keep")
    tool.run("export", "-i", "absent", "-o", name, status=1)
    done = tool.run("export", "-o", name, status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)))
    assert "File too large" in done.stderr
    assert old.read_text() == "keep"
    assert set(tmp_path.iterdir()) == {old, recording}


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a.svg").touch(0o600)
    tool.run("export", "-o", "a.svg", umask=0o022)
    assert (tmp_path / "a.svg").stat().st_mode & 0o777 == 0o600
    assert "</svg>" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("form", FORMATS)
def test_a_full_disk_is_an_error(form):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([tool.PARPROF, "export", "--format", form], stdout=full,
                              stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and done.stderr.count("No space left") == 1


def test_a_binary_format_is_kept_off_the_terminal(tmp_path):
    with Terminal(tmp_path, "parprof export --format pprof") as terminal:
        assert "binary" in terminal.until("status 2")


def test_slow_work_shows_progress(tmp_path):
    """The reader makes the export take over a second, and then holds it up for good."""
    scenes.crowd(tmp_path / "crowd")
    command = ("parprof export -i crowd --format perfetto | "
               "{ head -c 1; sleep 1.2; head -c 300000; sleep 600; } >/dev/null")
    with Terminal(tmp_path, command) as terminal:
        assert "%" in terminal.until("exporting")
