# SPDX-License-Identifier: GPL-2.0-only
"""tests/vm/run keeps its promises, so that the other guest tests can fail."""
import functools
import random
import shutil
import subprocess

import pytest

from support import guest
from vm.runner import kernels

FAILED = 125


def run(*command, options=("--bare",), **kwargs):
    return subprocess.run([guest.RUNNER, *options, "--", *command], capture_output=True,
                          stdin=subprocess.DEVNULL, **kwargs)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    @functools.cache
    def build(kernel):
        directory = tmp_path_factory.mktemp("faulty")
        shutil.copytree(guest.RUNNER.parent / "faulty", directory, dirs_exist_ok=True)
        kernels.get(kernel).make(directory, "modules")
        return ("--bare", "--kernel", kernel, "--data", directory / "faulty.ko")
    return build


@pytest.mark.parametrize("kernel, signs", [
    ("6.1", ["Linux 6.1.", "x86_64"]),
    ("6.12", ["Linux 6.12.", "x86_64"]),
    ("latest", ["~bpo", "x86_64"]),
    ("rt", ["PREEMPT_RT"]),
    ("arm64", ["aarch64"]),
    ("debug", ["/kmemleak", "/lockdep"]),
])
def test_guest_is_as_promised(kernel, signs):
    done = guest.run("""
        uname -srvm; ls -d /sys/kernel/debug/kmemleak /proc/lockdep 2>/dev/null || :
        test "$(id -u)" = 0
        touch file
        grep -q '^cgroup2 /sys/fs/cgroup ' /proc/mounts
        grep -q '^parprof ' /proc/modules
        test "$(ls /sys/class/net)" = lo
        parprof --version
        perf --version""", kernel=kernel)
    for sign in [*signs, "\nparprof ", "\nperf version "]:
        assert sign in done.stdout
    assert done.stderr == ""


def test_streams_stay_apart_and_intact(tmp_path):
    out, err = (random.Random(seed).randbytes(1 << 20) for seed in (1, 2))
    (tmp_path / "a").write_bytes(out)
    (tmp_path / "b").write_bytes(err)
    done = run("sh", "-c", "cat a & cat b >/dev/stderr; wait; exit 42", cwd=tmp_path,
               options=("--bare", "--data", "a", "--data", "b"))
    assert (done.returncode, done.stdout == out, done.stderr == err) == (42, True, True)


def test_no_stream_is_a_terminal_and_stragglers_are_ended():
    done = run("sh", "-c", "sleep 9999 & cat; [ -t 0 ] || [ -t 1 ] || [ -t 2 ] || echo none")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"none\n", b"")


def test_arguments_arrive_unchanged():
    words = [b"", b"a b", b"'\"$HOME`x`\\", b"line\nline", "é".encode(), b"\xff", b"--", b"*"]
    assert run("printf", "%s|", *words).stdout == b"|".join(words) + b"|"


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "kill -KILL $$"], 137),
    (["no-such-program"], 127),
])
def test_status_is_as_a_shell_gives_it(command, status):
    assert run(*command).returncode == status


def test_added_program_runs_with_its_libraries_and_files_come_back():
    done = guest.run("echo text | zstd >out/packed", bare=True, add=[shutil.which("zstd")])
    assert subprocess.check_output(["zstd", "-d"], input=done.files["packed"]) == b"text\n"


@pytest.mark.parametrize("cpus", [1, 64])
def test_cpus(cpus):
    assert guest.run("nproc", bare=True, cpus=cpus).stdout == f"{cpus}\n"


def test_icount_boots_every_cpu_of_the_oldest_kernel():
    assert guest.run("nproc", bare=True, kernel="6.1", cpus=4, icount=True).stdout == "4\n"


def test_icount_time_is_work_done():
    def milliseconds(rounds):
        return f"perf stat -x, -e task-clock awk 'BEGIN {{ while (i++ < {rounds}); }}' 2>&1\n"
    done = guest.run("".join(map(milliseconds, (20000, 40000, 60000))), bare=True, icount=True)
    first, second, third = (float(line.split(",")[0]) for line in done.stdout.splitlines())
    assert second > first
    assert third - second == pytest.approx(second - first, rel=0.01)


def test_module_without_a_fault_passes(faulty):
    done = run("insmod", "faulty.ko", options=faulty("debug"))
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("kernel, script, report", [
    ("6.12", "insmod faulty.ko fault=warning", b"faulty_init"),
    ("6.12", "dmesg -n 1; insmod faulty.ko fault=warning; dmesg -c", b"tainted by a warning"),
    ("6.12", "echo c >/proc/sysrq-trigger", b"Kernel panic"),
    ("debug", "insmod faulty.ko fault=use-after-free", b"KASAN: slab-use-after-free"),
    ("debug", "insmod faulty.ko fault=inversion", b"circular locking"),
], ids=["warning", "erased-warning", "panic", "kasan", "lockdep"])
def test_kernel_fault_fails_the_run(faulty, kernel, script, report):
    done = run("sh", "-c", f"{script}; true", options=faulty(kernel))
    assert done.returncode == FAILED
    assert report in done.stderr


def test_a_leak_fails_the_run(faulty):
    done = run("insmod", "faulty.ko", "fault=leak",
               options=(*faulty("debug"), "--parallel", "--leaks"))
    assert done.returncode == FAILED
    assert b"suspected memory leak" in done.stderr and b"unreferenced object" in done.stderr


def test_hung_guest_fails_the_run():
    assert run("true").returncode == 0  # The short limit below is not meant for a first boot.
    done = run("sleep", "9999", options=("--bare", "--timeout", "2"))
    assert done.returncode == FAILED
    assert b"--timeout" in done.stderr


@pytest.mark.parametrize("options, message", [
    (["--kernel", "2.6"], b"'6.12'"),
    (["--cpus", "0"], b"above zero"),
    (["--add", "no-such-file"], b"does not exist"),
])
def test_bad_usage(options, message):
    done = run("true", options=options)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr
