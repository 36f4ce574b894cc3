# SPDX-License-Identifier: GPL-2.0-only
"""A signal reaches the command once, and ends parprof as it would have ended the command."""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import tool
from support.terminal import Terminal

# Prints the sender of each signal, until a SIGWINCH.
LISTENER = """
import os, signal, sys
if sys.argv[1:]:
    os.setpgid(0, 0)
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGWINCH}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(os.getpid(), flush=True)
while (info := signal.sigwaitinfo(wanted)).si_signo != signal.SIGWINCH:
    print(info.si_signo, info.si_pid, flush=True)
"""
RECORD = ("record", "--source", "events")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def start(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    with subprocess.Popen(["env", "--default-signal", tool.PARPROF, *map(str, args)], text=True,
                          start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def line_with(stream, words):
    return next(line for line in stream if words in line)


def is_in(process, function):
    return any(function in path.read_text()
               for path in Path(f"/proc/{process.pid}/task").glob("*/wchan"))


@pytest.mark.parametrize("command, send, number, own_group, forwarded", [
    (RECORD, os.killpg, signal.SIGTERM, False, False),
    (RECORD, os.kill, signal.SIGHUP, False, True),
    (RECORD, os.killpg, signal.SIGINT, True, True),
    (("stat",), os.killpg, signal.SIGTERM, False, False),
])
def test_the_command_gets_it_once_and_may_run_on(command, send, number, own_group, forwarded):
    with start(*command, sys.executable, "-c", LISTENER, *["apart"] * own_group) as parprof:
        listener = int(parprof.stdout.readline())
        try:
            send(parprof.pid, number)
            assert "a signal ended" in line_with(parprof.stderr, "ran on")
        finally:
            os.kill(listener, signal.SIGWINCH)
        sender = parprof.pid if forwarded else os.getpid()
        assert parprof.stdout.read() == f"{number:d} {sender}\n"
        assert parprof.wait(60) == 0
    if command == RECORD:
        assert tool.report("parprof.data")["command_ran_on"]


def test_a_signal_to_parprof_is_passed_on_after_one_to_the_group():
    with start(*RECORD, sys.executable, "-c", LISTENER) as parprof:
        listener = int(parprof.stdout.readline())
        os.killpg(parprof.pid, signal.SIGTERM)
        line_with(parprof.stderr, "ran on")
        parprof.terminate()
        senders = [int(parprof.stdout.readline().split()[1]) for _ in range(2)]
        os.kill(listener, signal.SIGWINCH)
        assert senders == [os.getpid(), parprof.pid] and parprof.stdout.read() == ""


@pytest.mark.parametrize("command", ["record", "stat"])
def test_ctrl_c_ends_a_loop(tmp_path, command):
    Path("loop").write_text(f"""for round in 1 2; do
        parprof {command} -- sh -c "echo round $round; exec sleep \\$((600 * (2 - $round)))"
    done""")
    with Terminal(tmp_path, "trap : INT; bash loop") as terminal:
        terminal.until("round 1")
        screen = terminal.press("C-c", until="status")
    assert "status 130" in screen and "round 2" not in screen
    if command == "record":
        report = tool.report("parprof.data")
        assert report["complete"] and not report["command_ran_on"]


@pytest.mark.parametrize("send, status", [(os.kill, 0), (os.killpg, -signal.SIGINT)])
def test_without_a_command_only_a_signal_to_the_group_is_fatal(send, status):
    with start(*RECORD, "-p", os.getpid()) as parprof:
        line_with(parprof.stderr, "Ctrl-C ends it")
        send(parprof.pid, signal.SIGINT)
        assert parprof.wait(60) == status
    assert tool.report("parprof.data")["complete"]


def test_an_interrupt_during_start_up_costs_no_file_and_runs_nothing():
    """The signal is pending from the first instruction."""
    def interrupt():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        os.kill(os.getpid(), signal.SIGINT)

    files = {Path("parprof.data"): "last", Path("parprof.data.old"): "the one before"}
    for path, text in files.items():
        path.write_text(text)
    for command in ("record", "stat"):
        tool.run(command, "-o", "parprof.data", "touch", "ran", preexec_fn=interrupt,
                 status=-signal.SIGINT)
    assert {path: path.read_text() for path in Path().iterdir()} == files


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_signal_ends_the_wait_for_a_reader(command):
    os.mkfifo("pipe")
    with start(command, "-o", "pipe", "touch", "ran") as parprof:
        tool.wait_for(lambda: is_in(parprof, "wait_for_partner"))
        parprof.terminate()
        assert parprof.wait(60) == -signal.SIGTERM
    assert os.listdir() == ["pipe"]


def test_a_signal_ends_the_wait_for_a_reader_that_has_stopped():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1)))
    with open(reader), open(writer, "w") as full, \
            start(*RECORD, "-o", "/dev/stdout", "sleep", 600, stdout=full) as recorder, \
            start("top", "--no-system", "-p", os.getpid(), "-d", "10ms", stdout=full) as top:
        tool.wait_for(lambda: is_in(recorder, "pipe_write") and is_in(top, "poll"))
        recorder.terminate()
        top.terminate()
        assert recorder.wait(60) == -signal.SIGTERM
        assert "nothing is reading" in recorder.stderr.read()
        assert top.wait(60) in (0, -signal.SIGTERM)  # as it was sleeping, or waiting to write
