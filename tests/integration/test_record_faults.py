# SPDX-License-Identifier: GPL-2.0-only
"""Whatever happens to the recorder, the file opens and the command lives."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import live, stacks, tool

SOURCES = ["bpf", "events"]
# Ends when told to, and then says that it was not harmed.
PATIENT = ": >started; read line; : >finished"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def start(source, script, options=(), wrapper=()):
    argv = [*wrapper, tool.PARPROF, "record", "--source", source, *options, "sh", "-c", script]
    with subprocess.Popen(["env", "--default-signal", *argv], stdin=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, start_new_session=True) as recorder:
        try:
            yield recorder
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(recorder.pid, signal.SIGKILL)


def recorded_ns():
    done = tool.run("report", "--json", status=None)
    return json.loads(done.stdout)["elapsed_ns"] if done.returncode == 0 else 0


def bpf_objects(pid):
    text = ""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            text += path.read_text()
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", text, re.M))


def exists_in_kernel(kind, number):
    return subprocess.run(["/usr/sbin/bpftool", kind, "show", "id", number],
                          capture_output=True).returncode == 0


@pytest.mark.parametrize("source", SOURCES)
def test_sigkill_during_a_long_wait(source):
    with start(source, PATIENT) as recorder:
        tool.wait_for(lambda: recorded_ns() > 1e9)
        objects = bpf_objects(recorder.pid)
        assert any(exists_in_kernel(*found) for found in objects) == (source == "bpf")
        recorder.kill()
        recorder.wait()
        tool.wait_for(lambda: not any(exists_in_kernel(*found) for found in objects))
        assert not Path("finished").exists()
        recorder.communicate("\n")
    assert Path("finished").exists()
    report = tool.report("parprof.data")
    assert not report["complete"] and report["warnings"]
    assert report["threads"][0]["blocked_ns"] > 0.8e9
    assert tool.time_under(tool.folded("parprof.data"), "sh", "[wait:pipe]") > 0.8e9


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_gives_a_whole_file(source, send, number):
    with start(source, "exec sleep 600") as recorder:
        tool.wait_for(recorded_ns)
        send(recorder.pid, number)
        assert recorder.wait(60) == -number
    assert tool.report("parprof.data")["complete"]


def test_the_file_is_whole_even_if_the_command_ignores_the_interrupt():
    with start("bpf", "trap '' INT; " + PATIENT) as recorder:
        tool.wait_for(lambda: Path("started").exists() and recorded_ns())
        recorder.send_signal(signal.SIGINT)
        tool.wait_for(lambda: tool.report("parprof.data")["complete"])
        recorder.communicate("\n")
    assert recorder.returncode == 0 and Path("finished").exists()


def test_a_file_that_cannot_grow():
    script = f"{tool.workload('situations')} naps 4000 >/dev/null; : >finished"
    with start("bpf", script, wrapper=["prlimit", "--fsize=20000"]) as recorder:
        errors = recorder.communicate()[1]
    assert recorder.returncode == 125 and Path("finished").exists()
    assert errors.count("cannot write to parprof.data") == 1 and "ran on" not in errors
    assert not tool.report("parprof.data")["complete"]


def test_a_damaged_chunk_costs_no_time():
    tool.record("whole", tool.workload("phases"), 700)
    data = bytearray(Path("whole").read_bytes())
    begin, end, _ = list(tool.chunks("whole"))[2]
    data[(begin + end) // 2] ^= 0xff
    Path("damaged").write_bytes(data)
    whole, damaged = tool.report("whole"), tool.report("damaged")
    assert not damaged["complete"] and 0 < damaged["samples"] < whole["samples"]
    for key in ("elapsed_ns", "cpu_ns", "wall_ns"):
        assert damaged[key] == pytest.approx(whole[key], rel=0.001)
    assert tool.time_under(tool.folded("damaged"), "[wait:sleep]") > 699e6


def test_an_overrun_is_counted_shown_and_audited():
    """The recorder stands still while the command fills the buffer."""
    script = f"read line; {tool.workload('situations')} work 2500; : >finished; read line"
    with start("bpf", script, options=["-F", "5000"]) as recorder:
        tool.wait_for(recorded_ns)
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        tool.wait_for(Path("finished").exists)
        recorder.send_signal(signal.SIGCONT)
        recorder.communicate("\n")
    report = tool.report("parprof.data")
    assert report["lost"] > 0
    assert any("samples are missing" in warning for warning in report["warnings"])
    assert report["cpu_ns"] >= 2500e6
    assert report["wall_ns"] == pytest.approx(report["elapsed_ns"], rel=0.01)
    stacks = tool.folded("parprof.data", "cpu")
    whole, cut, lost = (tool.time_under(stacks, root) for root in ("main", "[truncated]", "[lost]"))
    assert 0 < whole < cut and lost > 0.05 * report["cpu_ns"]


SLOW_CLOCK = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time)
{
    static unsigned int calls;

    usleep(calls++ * 7 % 11 * 1000);
    return syscall(SYS_clock_gettime, clock, time);
}
"""


def test_the_recorder_sees_the_end_however_often_it_is_preempted(tmp_path):
    """Any deadline may pass between two readings of the clock."""
    library = stacks.build(tmp_path / "slow.so", "-shared", "-fPIC", source=SLOW_CLOCK)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target, subprocess.Popen(
            [tool.PARPROF, "record", "-q", "--source", "events", "--call-graph", "none",
             "-p", str(target.pid)], env={**os.environ, "LD_PRELOAD": str(library)}) as recorder:
        try:
            live.Recording(tmp_path / "parprof.data", recorder, target).wait_for_checkpoints(4)
            target.stdin.close()
            assert recorder.wait(120) == 0
        finally:
            recorder.kill()
    assert tool.report("parprof.data")["complete"]
