# SPDX-License-Identifier: GPL-2.0-only
"""The command line of tests/vm/run."""
import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from . import build, contents, host, kernels, machine, verdict

FAILED = 125


def _existing(text):
    if not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(os.path.abspath(text))


def _program(text):
    path = Path(os.path.abspath(text))
    return path if build.is_workload(path) else _existing(text)


def _perf(text):
    return text if text == "latest" else _existing(text)


def _data(text):
    source, _, name = (text, "", "") if os.path.exists(text) else text.partition(":")
    source = _existing(source)
    return source, name or source.name


def _positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above zero")
    return int(text)


def _parse():
    parser = argparse.ArgumentParser(
        prog="tests/vm/run", usage="%(prog)s [OPTION]... -- COMMAND...", allow_abbrev=False,
        description="Runs COMMAND as root in a throwaway guest and returns its status, or "
        f"{FAILED} if the guest failed or its kernel logged a warning, bug or sanitizer report.")
    add = parser.add_argument
    add("--kernel", choices=kernels.NAMES, default="6.12", help="default: %(default)s")
    add("--cpus", type=_positive, metavar="N", help="default: 2, or 1 with --icount")
    add("--memory", type=_positive, default=1024, metavar="MIB", help="default: %(default)s")
    add("--timeout", type=_positive, default=1800, metavar="SECONDS",
        help="for the boot, and again for COMMAND; default: %(default)s")
    add("--icount", action="store_true", help="make a guest nanosecond one instruction")
    add("--parallel", action="store_true", help="emulate each CPU on a thread of its own")
    add("--leaks", action="store_true", help="on the debug kernel, end with a search for leaks")
    add("--pauth", action="store_true", help="give the arm64 guest pointer authentication")
    add("--add", type=_program, action="append", default=[], metavar="FILE",
        help="put a program on the PATH, with its libraries; other files are as --data")
    add("--data", type=_data, action="append", default=[], metavar="PATH[:NAME]",
        help="copy a file or directory to the working directory, or to NAME")
    add("--collect", type=Path, metavar="DIR", help="copy what COMMAND leaves in out/ to DIR")
    add("--disk", type=_positive, metavar="MIB", help="add /dev/vda, with ext4 on /scratch")
    add("--driver", action="append", default=[], metavar="NAME",
        help="load one of the kernel's own modules")
    add("--append", action="append", default=[], metavar="ARG", help="add a kernel argument")
    add("--perf", type=_perf, metavar="FILE",
        help="use this perf, or script that starts one; 'latest' is that guest's")
    add("--no-module", action="store_true", help="leave /parprof.ko unloaded")
    add("--bare", action="store_true", help="neither build nor add parprof and its module")
    add("--cold", action="store_true", help="boot, instead of resuming a saved guest")
    add("--console", type=Path, metavar="FILE", help="keep the guest's console output")
    add("command", nargs="+", metavar="COMMAND", help=argparse.SUPPRESS)

    options = parser.parse_args()
    if options.leaks and options.kernel != "debug":
        parser.error("--leaks needs --kernel debug")
    if options.parallel and options.icount:
        parser.error("--icount runs one CPU at a time; leave out --parallel")
    options.cpus = options.cpus or (1 if options.icount else 2)
    data = [path for path in options.add
            if path.is_dir() or (path.exists() and not os.access(path, os.X_OK))]
    options.data += [(path, path.name) for path in data]
    options.add = [path for path in options.add if path not in data]
    return options


def _console(scratch):
    file = scratch / "console"
    return file.read_text(errors="replace") if file.exists() else ""


def _run(options, scratch):
    kernel = kernels.get(options.kernel)
    system = contents.system(kernel)
    job = contents.job(kernel, options, system)
    try:
        with machine.ready(kernel, options, system, scratch) as guest:
            guest.run(job, sys.stdout.buffer, sys.stderr.buffer)
    finally:
        if options.console:
            options.console.write_text(_console(scratch))
    return verdict.status(scratch / "result", _console(scratch), options.collect)


def main():
    options = _parse()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="parprof-vm-") as name:
        scratch = Path(name)
        try:
            return _run(options, scratch)
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
        except BrokenPipeError:
            return 128 + signal.SIGPIPE
        except (host.Failure, OSError) as failure:
            print(f"tests/vm/run: {failure}", file=sys.stderr)
            console = _console(scratch).splitlines()[-100:]
            if console and not isinstance(failure, verdict.KernelFault):
                print("The console ended with:", *console, sep="\n", file=sys.stderr)
            return FAILED
