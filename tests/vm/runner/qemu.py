# SPDX-License-Identifier: GPL-2.0-only
"""The virtual machine's hardware, as arguments to QEMU. It has no network device."""
import os
import platform
from pathlib import Path

from . import emulator, host

KERNEL_ARGUMENTS = (
    # Warnings and worse reach the console. A panic, like the end of the job, ends QEMU.
    "loglevel=5", "printk.devkmsg=on", "panic=-1", "oops=panic",
    # Work that only makes an emulated boot slower.
    "mitigations=off", "cryptomgr.notests", "audit=0", "init_on_alloc=0", "lsm=capability,bpf",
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
    # Rounded, so that saved guests outlive the measurement.
    return round(int((_per_boot("tsc", measure) / "khz").read_text()), -3)


def _kvm_boots(kernel):
    """/dev/kvm may open and still be unable to run a stock kernel, so try one."""
    def probe(entry):
        try:
            log = host.run("timeout", "20", *emulator.command("amd64"), "-accel", "kvm",
                           "-cpu", "host", "-m", "512", "-nodefaults", "-display", "none",
                           "-no-reboot", "-serial", "stdio", "-kernel", kernel.image,
                           "-append", "console=ttyS0 panic=-1")
        except host.Failure:
            return
        if "Unable to mount root fs" in log:
            (entry / "works").touch()
    return os.access("/dev/kvm", os.W_OK) and (_per_boot("kvm", probe) / "works").exists()


def uses_kvm(kernel, options):
    return (kernel.arch == "amd64" and not options.icount and options.cpus <= os.cpu_count()
            and _kvm_boots(kernel))


def _emulation(options) -> str:
    """CPUs that take turns on one thread cost the host half as much, but show fewer races."""
    return "tcg,thread=" + ("multi" if options.parallel else "single")


def _x86(kernel, options):
    """Returns QEMU's arguments and the kernel's."""
    # Calibrating the TSC, or checking it against another clock, fails when the host is busy.
    arguments = ["console=ttyS0", "tsc=reliable", "no_timer_check", "reboot=triple"]
    # The older board computes its interrupt routing in ACPI code, for 30 s under KASAN.
    board = "q35,i8042=off,sata=off,smbus=off,smm=off,vmport=off"
    argv = [*emulator.command("amd64"), "-machine", board]
    if uses_kvm(kernel, options):
        return argv + ["-accel", "kvm", "-cpu", "host"], arguments
    if options.icount:
        arguments.append("tsc_early_khz=1000000")
        # 6.1 hangs if it starts the other CPUs during such a boot. The job brings them online.
        if kernel.name == "6.1":
            arguments.append("maxcpus=1")
    elif platform.machine() == "x86_64":
        arguments.append(f"tsc_early_khz={_tsc_khz()}")
    # Later models copy memory with "rep movsb", which QEMU emulates a byte at a time.
    cpu = "Nehalem,+rdtscp,+rdrand,+smep"
    return argv + ["-accel", _emulation(options), "-cpu", cpu], arguments


def _arm64(kernel, options):
    gic = 2 if options.cpus <= 8 else 3
    # QEMU's own algorithm signs pointers many times faster than the architected one.
    cpu = "max,pauth-impdef=on,sve=off,sme=off" if options.pauth else "cortex-a72"
    return ([*emulator.command("arm64"), "-machine", f"virt,gic-version={gic}",
             "-accel", _emulation(options), "-cpu", cpu],
            ["console=ttyAMA0", "kpti=0"])


def hardware(kernel, options):
    """All that a saved guest depends on. The caller supplies the named back ends."""
    argv, arguments = (_arm64 if kernel.arch == "arm64" else _x86)(kernel, options)
    # Tracking every allocation halves the kernel's speed.
    if kernel.name == "debug" and not options.leaks:
        arguments.append("kmemleak=off")
    argv += ["-nodefaults", "-display", "none", "-no-reboot", "-nic", "none",
             "-smp", str(options.cpus), "-m", str(options.memory), "-kernel", str(kernel.image),
             "-append", " ".join([*KERNEL_ARGUMENTS, *arguments, *options.append]),
             "-serial", "chardev:console", "-device", "virtio-serial-pci,max_ports=4"]
    for number, name in enumerate(("stdout", "stderr", "control"), 1):
        argv += ["-device", f"virtserialport,chardev={name},nr={number}"]
    if options.disk:
        argv += ["-device", f"virtio-blk-pci,drive=disk,serial={options.disk}M"]
    if options.icount:
        argv += ["-icount", "shift=0,sleep=off"]
    return argv
