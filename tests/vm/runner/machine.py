# SPDX-License-Identifier: GPL-2.0-only
"""Starts QEMU and talks to the guest.

An emulated boot takes ten times as long as resuming a saved guest. So the first run on given
hardware saves the guest as it waits for a job, and every run starts from that state.
"""
import contextlib
import ctypes
import json
import os
import selectors
import shlex
import shutil
import signal
import socket
import subprocess
import time

from . import emulator, host, qemu

PR_SET_PDEATHSIG = 1
UNUSED_FOR = 7 * 24 * 3600


def _die_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Machine:
    """A running QEMU, for use in a `with`. It leaves `console` and `result` in scratch."""

    def __init__(self, argv, options, scratch):
        self._scratch = scratch
        self._timeout = options.timeout
        self._sockets = {}
        argv = [*argv, "-chardev", f"file,id=console,path={scratch}/console",
                "-mon", "chardev=monitor,mode=control"]
        if options.disk:
            argv += ["-drive", f"id=disk,file={scratch}/disk,format=raw,if=none,cache=unsafe"]
        with contextlib.ExitStack() as stack:
            log = stack.enter_context(open(scratch / "qemu", "w"))
            theirs = []
            for name in ("stdout", "stderr", "control", "monitor"):
                self._sockets[name], other = socket.socketpair()
                self._sockets[name].settimeout(options.timeout)
                theirs.append(stack.enter_context(other).fileno())
                argv += ["-chardev", f"socket,id={name},fd={theirs[-1]}"]
            self._qemu = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                          pass_fds=theirs, preexec_fn=_die_with_parent)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, _):
        self._qemu.kill()
        self._qemu.wait()
        for connection in self._sockets.values():
            connection.close()
        if isinstance(error, TimeoutError):
            raise host.Failure(f"the guest was still running after {self._timeout} s; "
                               "raise --timeout if it is only slow")

    def _reap(self):
        if self._qemu.wait():
            raise host.Failure(f"QEMU failed: {(self._scratch / 'qemu').read_text().strip()}")

    def boots(self):
        with self._sockets["control"].makefile("rb") as control:
            if control.readline() == b"ready\n":
                return True
        self._reap()
        return False

    def save(self, path):
        with self._sockets["monitor"].makefile("rw") as monitor:
            def ask(command, arguments=None):
                print(json.dumps({"execute": command, "arguments": arguments or {}}),
                      file=monitor, flush=True)
                for reply in map(json.loads, monitor):
                    if "return" in reply:
                        return reply["return"]
                    if "error" in reply:
                        raise host.Failure(f"cannot save the guest: {reply['error']['desc']}")
                raise host.Failure("QEMU ended while saving the guest")

            ask("qmp_capabilities")
            ask("migrate-set-parameters", {"max-bandwidth": 1 << 40, "downtime-limit": 600_000})
            ask("migrate", {"uri": f"exec:cat >{shlex.quote(str(path))}"})
            while (status := ask("query-migrate").get("status")) != "completed":
                if status == "failed":
                    raise host.Failure(f"cannot save the guest; is {path.parent} full?")
                time.sleep(0.05)

    def _relay(self, sinks):
        """Copies from each socket to its sink, until QEMU has closed them all."""
        deadline = time.monotonic() + self._timeout
        with selectors.DefaultSelector() as selector:
            for name, sink in sinks.items():
                selector.register(self._sockets[name], selectors.EVENT_READ, sink)
            while selector.get_map():
                if time.monotonic() >= deadline:
                    raise TimeoutError
                for key, _ in selector.select(deadline - time.monotonic()):
                    data = b""
                    with contextlib.suppress(ConnectionResetError):
                        data = key.fileobj.recv(1 << 16)
                    key.data.write(data)
                    key.data.flush()
                    if not data:
                        selector.unregister(key.fileobj)

    def run(self, job, stdout, stderr):
        # A guest that died early has sent no result, and that is the error to report.
        with contextlib.suppress(ConnectionError):
            for piece in job.cpio():
                self._sockets["control"].sendall(piece)
        with open(self._scratch / "result", "wb") as result:
            self._relay({"stdout": stdout, "stderr": stderr, "control": result})
        self._reap()


@contextlib.contextmanager
def _booted(hardware, options, system, scratch):
    with open(scratch / "initramfs", "wb") as initramfs:
        initramfs.writelines(system.cpio())
    with Machine([*hardware, "-initrd", scratch / "initramfs"], options, scratch) as machine:
        if not machine.boots():
            raise host.Failure("the guest did not boot")
        yield machine


def _forget_unused():
    for marker in host.CACHE.glob("saved/*/.complete"):
        with contextlib.suppress(FileNotFoundError):
            if marker.stat().st_mtime < time.time() - UNUSED_FOR:
                marker.unlink()
                shutil.rmtree(marker.parent)


def ready(kernel, options, system, scratch):
    """Returns a context manager for a Machine whose guest is waiting for its job."""
    hardware = qemu.hardware(kernel, options)
    if options.disk:
        host.run("mkfs.ext4", "-q", "-m0", "-b4096", "-O", "^has_journal,^metadata_csum",
                 scratch / "disk", f"{options.disk}M")
    if options.cold or qemu.uses_kvm(kernel, options):
        return _booted(hardware, options, system, scratch)

    def save(entry):
        _forget_unused()
        with _booted(hardware, options, system, scratch) as machine:
            machine.save(entry / "raw")
        host.run("zstd", "-q", "--fast=3", "--rm", entry / "raw", "-o", entry / "state")

    builds = [os.stat(file).st_mtime for file in (kernel.image, emulator.program(kernel.arch))]
    entry = host.cached(f"saved/{kernel.name}", (hardware, builds, system.fingerprint()), save)
    (entry / ".complete").touch()
    resume = f"exec:zstd -dc {shlex.quote(str(entry / 'state'))}"
    return Machine([*hardware, "-incoming", resume], options, scratch)
