# SPDX-License-Identifier: GPL-2.0-only
"""Steers a workload that pauses, while it is recorded. Nothing here depends on a delay."""

import contextlib
import signal
import subprocess

from support import tool


class Recording:
    def __init__(self, path, recorder, target):
        self.path, self.recorder, self.target = path, recorder, target

    def paused(self):
        """Waits for the workload's next pause. Returns the pid of the process that made it."""
        return int(self.target.stdout.readline())

    def resume(self):
        self.target.stdin.write(b"\n")

    def wait_for(self, text):
        """Waits until the recorder has written a frame whose name holds `text`."""
        tool.wait_for(lambda: text in tool.run("export", "-i", self.path, "--format", "folded",
                                               "--metric", "thread", status=None).stdout)

    def wait_for_checkpoints(self, count):
        """Each ends a chunk of the file."""
        def chunks():
            return self.path.read_bytes().count(b"\x89ppchunk")
        tool.wait_for(self.path.exists)
        wanted = chunks() + count
        tool.wait_for(lambda: chunks() >= wanted)

    @contextlib.contextmanager
    def stopped(self):
        self.recorder.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.recorder.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def _running(*argv, **kwargs):
    with subprocess.Popen(list(map(str, argv)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0, **kwargs) as process:
        try:
            yield process
            assert process.wait(120) == 0
        finally:
            process.kill()


@contextlib.contextmanager
def record(path, *command, options=(), **kwargs):
    with _running(tool.PARPROF, "record", "-o", path, *options, "--", *command,
                  **kwargs) as recorder:
        yield Recording(path, recorder, recorder)


@contextlib.contextmanager
def attach(path, *command, options=(), **kwargs):
    """Records the process that makes the first pause, from then on. It is still paused."""
    with _running(*command) as target:
        pid = int(target.stdout.readline())
        with _running(tool.PARPROF, "record", "-o", path, *options, "-p", pid,
                      **kwargs) as recorder:
            recording = Recording(path, recorder, target)
            recording.wait_for("[wait:")
            yield recording


def callers(path, callee, metric="thread"):
    """{caller: ns} for the frames that called `callee`."""
    found = {}
    for frames, ns in tool.folded(path, metric):
        if callee in frames:
            caller = frames[frames.index(callee) - 1]
            found[caller] = found.get(caller, 0) + ns
    return found
