# SPDX-License-Identifier: GPL-2.0-only
"""The virtual machine. It has no network device."""
import ctypes
import os
import platform
import selectors
import signal
import subprocess
import time
from pathlib import Path

from . import host

PORTS = ("stdout", "stderr", "result")
PR_SET_PDEATHSIG = 1

KERNEL_ARGUMENTS = (
    # Warnings and worse reach the console. A panic, like the end of the job, ends QEMU.
    "loglevel=5", "printk.devkmsg=on", "panic=-1", "oops=panic",
    # Work that only makes an emulated boot slower.
    "mitigations=off", "cryptomgr.notests", "audit=0", "init_on_alloc=0", "lsm=capability,bpf",
    "noreplace-smp", "pci=lastbus=0",
    # A busy host stops a virtual CPU for any length of time, which these take for a hang.
    # A real hang runs into the runner's own time limit.
    "nowatchdog", "rcupdate.rcu_cpu_stall_suppress=1", "workqueue.watchdog_thresh=0",
    "sysctl.kernel.hung_task_timeout_secs=0",
)


def _per_boot(name, fill):
    """Caches a fact about the host, which may be other hardware after its next boot."""
    return host.cached(name, (Path("/proc/sys/kernel/random/boot_id"),), fill)


def _tsc_khz():
    def measure(entry):
        host.run("cc", "-O2", "-o", entry / "measure", host.HERE / "tsc_khz.c")
        (entry / "khz").write_text(host.run(entry / "measure"))
    return int((_per_boot("tsc", measure) / "khz").read_text())


def _kvm_boots(kernel):
    """/dev/kvm may open and still be unable to run a stock kernel, so try one."""
    def probe(entry):
        try:
            log = host.run("timeout", "20", "qemu-system-x86_64", "-accel", "kvm", "-cpu", "host",
                           "-m", "512", "-nodefaults", "-display", "none", "-no-reboot",
                           "-serial", "stdio", "-kernel", kernel.image,
                           "-append", "console=ttyS0 panic=-1")
        except host.Failure:
            return
        if "Unable to mount root fs" in log:
            (entry / "works").touch()
    return os.access("/dev/kvm", os.W_OK) and (_per_boot("kvm", probe) / "works").exists()


def _x86(kernel, options):
    """Returns QEMU's arguments and the kernel's."""
    # Calibrating the TSC, or checking it against another clock, fails when the host is busy.
    arguments = ["console=ttyS0", "tsc=reliable", "no_timer_check", "reboot=triple"]
    argv = ["qemu-system-x86_64", "-machine", "pc,i8042=off,smm=off,vmport=off"]
    if not options.icount and options.cpus <= os.cpu_count() and _kvm_boots(kernel):
        return argv + ["-accel", "kvm", "-cpu", "host"], arguments
    if options.icount:
        arguments.append("tsc_early_khz=1000000")
    elif platform.machine() == "x86_64":
        arguments.append(f"tsc_early_khz={_tsc_khz()}")
    # Later models copy memory with "rep movsb", which QEMU emulates a byte at a time.
    return argv + ["-accel", "tcg", "-cpu", "Nehalem,+rdtscp,+rdrand,+smep"], arguments


def _command(kernel, options, scratch, pipes):
    argv, arguments = _x86(kernel, options)
    argv += ["-nodefaults", "-display", "none", "-no-reboot", "-nic", "none",
             "-smp", str(options.cpus), "-m", str(options.memory),
             "-kernel", kernel.image, "-initrd", scratch / "initramfs",
             "-append", " ".join([*KERNEL_ARGUMENTS, *arguments, *options.append]),
             "-serial", f"file:{scratch}/console",
             "-device", "virtio-serial-pci,max_ports=4"]
    for number, (name, pipe) in enumerate(zip(PORTS, pipes), 1):
        argv += ["-chardev", f"file,id={name},path=/dev/fd/{pipe}",
                 "-device", f"virtserialport,chardev={name},nr={number}"]
    if options.disk:
        host.run("mkfs.ext4", "-q", "-m0", "-b4096", "-O", "^has_journal",
                 scratch / "disk", f"{options.disk}M")
        argv += ["-drive", f"file={scratch}/disk,format=raw,if=virtio,cache=unsafe"]
    if options.icount:
        argv += ["-icount", "shift=0,sleep=off"]
    return argv


def _relay(sinks, deadline):
    """Copies each pipe to its sink until QEMU has closed them all. False if time ran out."""
    with selectors.DefaultSelector() as selector:
        for pipe, sink in sinks.items():
            selector.register(pipe, selectors.EVENT_READ, sink)
        while selector.get_map():
            if time.monotonic() >= deadline:
                return False
            for key, _ in selector.select(deadline - time.monotonic()):
                data = os.read(key.fd, 1 << 16)
                key.data.write(data)
                key.data.flush()
                if not data:
                    selector.unregister(key.fd)
    return True


def _die_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def boot(kernel, options, scratch, stdout, stderr):
    """Runs scratch/initramfs to its end, leaving scratch/console and scratch/result."""
    readers, writers = zip(*(os.pipe() for _ in PORTS))
    argv = _command(kernel, options, scratch, writers)
    with open(scratch / "result", "wb") as result, open(scratch / "qemu", "w+") as log:
        try:
            qemu = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                    pass_fds=writers, preexec_fn=_die_with_parent)
        except FileNotFoundError:
            raise host.Failure(f"{argv[0]} is missing; run scripts/install-packages test-vm")
        try:
            for writer in writers:
                os.close(writer)
            sinks = dict(zip(readers, (stdout, stderr, result)))
            if not _relay(sinks, time.monotonic() + options.timeout):
                raise host.Failure(f"the guest was still running after {options.timeout:g} s; "
                                   "raise --timeout if it is only slow")
            if qemu.wait():
                log.seek(0)
                raise host.Failure(f"QEMU failed: {log.read().strip()}")
        finally:
            qemu.kill()
            qemu.wait()
