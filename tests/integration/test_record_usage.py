# SPDX-License-Identifier: GPL-2.0-only
"""What `record`, `stat`, `top` and `status` take, refuse and return."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import tool, wakers

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parprof.data").write_text("precious")
    return tmp_path


def refused(*args, status=125, **kwargs):
    """Returns the one error. The directory must be as it was."""
    before = {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}
    done = tool.run(*args, status=status, **kwargs)
    assert {path: path.is_file() and path.read_bytes() for path in Path().iterdir()} == before
    [error] = [line for line in done.stderr.splitlines() if "not using the source" not in line]
    assert error.startswith("parprof: error: ")
    return error


@pytest.mark.parametrize("args, status, words", [
    (["--", "no-such-program"], 127, "cannot run 'no-such-program'"),
    (["--", "/etc/passwd"], 126, "Permission denied"),
    ([], 125, "give a command"),
    (["-o", "missing/x", "touch", "ran"], 125, "cannot write to missing/x: No such file"),
    (["-o", ".", "touch", "ran"], 125, "Is a directory"),
    (["-o", "-", "touch", "ran"], 125, "needs a file"),
    (["--source", "bfp", "true"], 125, "did you mean 'bpf'"),
    (["--cal-graph=fp", "true"], 125, "did you mean '--call-graph'"),
    (["--call-graph", "lbr", "true"], 125, "dwarf, fp, none"),
    (["-e", "cpu-clok", "true"], 125, "did you mean 'cpu-clock'"),
    (["-F", "0", "true"], 125, "-F takes"),
    (["-F", "1e99", "true"], 125, "-F takes"),
    (["-c", "0", "true"], 125, "-c takes"),
    (["-e", "cycles:x", "true"], 125, "modifiers are"),
    (["-e", "cycles:pppp", "true"], 125, "modifiers are"),
    (["-e", "cycles,faults", "true"], 125, "one event"),
    (["-e", "cpu/event=0x3c/", "true"], 125, "terms are"),
    (["-e", "cpu//", "true"], 125, "unknown event"),
    (["-e", "cycles:k", "--all-user", "true"], 125, "choose either"),
    (["-D", "-1", "true"], 125, "-D takes"),
    (["-D", "20-10", "true"], 125, "-D takes"),
    (["-C", "1-0", "true"], 125, "not a list of CPUs"),
    (["-C", "8000", "true"], 125, "CPU 8000 is offline or absent"),
    (["-u", "no such user"], 125, "there is no user"),
    (["-u", "4000000001"], 125, "has no process"),
    (["--argv", "saf", "true"], 125, "did you mean 'safe'"),
    (["--off-cpu-thresh", "-1", "true"], 125, "takes a time"),
    (["--with", "code_page_sise", "true"], 125, "did you mean 'code_page_size'"),
    (["--with", "bpf", "true"], 125, "--with-bpf"),
    (["--with", "level", "--source", "bpf", "touch", "ran"], 125, "needs the module"),
    (["-p", "4194305"], 125, "there is no process 4194305"),
    (["-t", "4194305"], 125, "there is no thread 4194305"),
    (["-p", "1x"], 125, "not a process id"),
    (["-p", ""], 125, "not a process id"),
    (["-G", "no/such/cgroup"], 125, "cgroup"),
])
def test_a_failed_start_says_why_and_loses_nothing(here, args, status, words):
    assert words in refused("record", *args, status=status)


def test_two_kinds_of_target(here):
    assert "choose one target" in refused("record", "-p", os.getpid(), "-t", os.getpid())


@pytest.fixture
def public():
    """A directory of an ordinary user's, with the tool in it."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy(tool.PARPROF, directory)
        os.chown(directory, NOBODY["user"], NOBODY["group"])
        yield Path(directory)


def as_nobody(directory, *args):
    return subprocess.run(["./parprof", *args], cwd=directory, capture_output=True, text=True,
                          **NOBODY)


def test_missing_privileges(public):
    done = as_nobody(public, "record", "--source", "bpf", "true")
    assert done.returncode == 125
    assert done.stderr.count("\n") == 1 and "CAP_BPF" in done.stderr
    done = as_nobody(public, "record", "--source", "module", "true")
    assert done.returncode == 125 and done.stderr.count("\n") == 1
    done = as_nobody(public, "record", "-o", "/parprof.data", "true")
    assert done.returncode == 125 and "Permission denied" in done.stderr
    sources = json.loads(as_nobody(public, "status", "--json").stdout)["sources"]
    assert not sources[1]["works"] and "run as root" in sources[1]["reason"]
    assert [path.name for path in public.iterdir()] == ["parprof"]


def test_capabilities_are_enough_even_with_little_lockable_memory(public):
    caps = "+bpf,+perfmon"
    subprocess.run(["prlimit", "--memlock=65536", "setpriv", "--reuid=65534", "--regid=65534",
                    "--clear-groups", f"--inh-caps={caps}", f"--ambient-caps={caps}",
                    "./parprof", "record", "--source=bpf", "sh", "-c", "sleep 0.3; sleep 0.3"],
                   cwd=public, check=True)
    waits = [e for e in tool.script(public / "parprof.data") if e.get("class") == "sleep"]
    assert [wait["period"] >= 299e6 for wait in waits] == [True, True]
    wakers.check([(wait, "timer") for wait in waits], on_host=True)


@pytest.mark.parametrize("command", ["record", "stat"])
@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -9 $$", 137)])
def test_the_status_is_the_commands(here, command, script, status):
    tool.run(command, "sh", "-c", script, status=status)


def test_streams_are_the_commands_and_the_last_recording_is_kept(here):
    done = tool.run("record", "-g", "-z", "--latency", "--off-cpu", "cat", input="text\n")
    assert done.stdout == "text\n"
    assert "elapsed" in done.stderr.splitlines()[-1]
    assert Path("parprof.data.old").read_text() == "precious"
    assert Path("parprof.data").stat().st_mode & 0o777 == 0o600
    assert tool.report("parprof.data")["complete"]


@pytest.mark.parametrize("locale", ["C", "de_DE.UTF-8", "no_SUCH"])
def test_ordinary_typing(here, locale):
    path = here / "données du jour" / "a b.data"
    path.parent.mkdir()
    tool.run("record", f"--output={path}", "--off-cpu-thresh=0.5ms", "-F99",
             "--call-graph=dwarf,8192", "sleep", "0.1", env={**os.environ, "LC_ALL": locale})
    assert tool.report(path)["elapsed_ns"] > 100e6


def test_the_command_inherits_nothing_of_ours(here):
    probe = ("ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; cat /proc/self/limits;"
             " nice")
    limits = ["prlimit", "--nofile=256:1024"]
    alone, recorded = (
        subprocess.run([*limits, *wrapper, "bash", "-c", probe], capture_output=True, check=True)
        for wrapper in ([], [tool.PARPROF, "record"]))
    assert recorded.stdout == alone.stdout


@pytest.mark.parametrize("command", ["record", "stat"])
def test_the_output_follows_no_planted_link(here, command):
    os.symlink("parprof.data", "link")
    os.symlink(".", "folder")
    os.lchown("folder", 65534, 65534)
    for path in ("link", "folder/parprof.data"):
        assert "symbolic link" in refused(command, "-o", path, "true")


def test_a_link_in_the_place_of_the_old_file_is_replaced_not_followed(here):
    Path("victim").write_text("untouched")
    os.symlink("victim", "parprof.data.old")
    tool.run("record", "true")
    assert Path("victim").read_text() == "untouched"


def test_recording_into_a_pipe(here):
    os.mkfifo("pipe")
    with subprocess.Popen("cat pipe >copy", shell=True):
        tool.run("record", "-o", "pipe", "true")
    assert Path("pipe").is_fifo() and tool.report("copy")["complete"]


def test_status_keys():
    status = json.loads(tool.run("status", "--json").stdout)
    assert {"version", "kernel", "auto", "event", "sources"} <= status.keys()
    assert [source["name"] for source in status["sources"]] == ["module", "bpf", "events"]
    assert all(source["works"] or ";" in source["reason"] for source in status["sources"])
    assert f"the source '{status['auto']}'" in tool.run("status").stdout


def test_stat_keys(here):
    tool.run("stat", "--json", "-o", "counts", "true")
    assert json.loads(Path("counts").read_text()).keys() >= {
        "version", "source", "target", "elapsed_ns", "cpu_ns", "mean_parallelism", "stall_ns",
        "context_switches", "cgroup_switches", "parallelism"}


def test_top_follows_a_sleeper_and_a_spinner(here):
    with subprocess.Popen(["sleep", "600"]) as sleeper, \
            subprocess.Popen([tool.workload("situations"), "spin", "600000"]) as spinner:
        try:
            tool.wait_for(Path("ready").exists)
            args = ["top", "--no-system", "-p", sleeper.pid, "-p", spinner.pid, "-n2", "-d300ms"]
            updates = tool.run(*args, "--json").stdout.splitlines()
            text = tool.run(*args).stdout
        finally:
            sleeper.kill()
            spinner.kill()
    assert len(updates) == text.count("Switches/s") == 2
    asleep, busy = json.loads(updates[1])["targets"]
    assert asleep.keys() >= {"target", "level", "elapsed_ns", "cpu_ns", "mean_parallelism",
                             "stall_ns", "context_switches"}
    assert asleep["stall_ns"] == asleep["elapsed_ns"] > 0 and asleep["cpu_ns"] == 0
    assert 0 < busy["mean_parallelism"] <= 1.01
