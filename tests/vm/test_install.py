# SPDX-License-Identifier: GPL-2.0-only
"""From a fresh clone to a recording: make install, DKMS and the Debian packages.

install_story.sh installs them in a scratch Debian system. Guests then load the modules that DKMS
built there, and run the packaged tool in the states that its steps left.
"""
import json
import lzma
import shutil

import pytest

from support import guest, packages
from vm.runner import kernels, scratch

VERSION = packages.call("sed", "-n", "s/^VERSION := //p", guest.CHECKOUT / "Makefile").strip()


def release(kernel):
    return kernels.get(kernel).release


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    shared = directory / "shared"
    shared.mkdir()
    packages.clone(shared / "source")
    packages.build(shared / "source")
    make = ("make", "-C", shared / "source", "O=build/debian")
    packages.call(*make, "install", f"DESTDIR={shared}", "PREFIX=/a prefix")
    for target in ("install", "uninstall"):
        packages.call(*make, target, f"DESTDIR={shared}/uninstalled")
    shutil.copy(guest.RUNNER.with_name("install_story.sh"), shared)
    scratch.run(directory, "/mnt/install_story.sh", release("6.1"), release("6.12"))
    return shared


@pytest.fixture(scope="module")
def step(shared):
    def read(name, succeeds=True):
        found = {file.name: file.read_text() for file in (shared / "steps" / name).iterdir()
                 if file.suffix != ".tar"}
        assert (int(found["status"]) == 0) == succeeds, found["output"]
        return found
    return read


def installed_for(*names):
    return sorted(f"parprof/{VERSION}, {release(name)}, x86_64: installed" for name in names)


def test_make_install_fills_the_prefix_and_uninstall_empties_it(shared):
    for name in ("bin/parprof", "share/man/man1/parprof.1", "share/man/man1/parprof-record.1",
                 "share/bash-completion/completions/parprof", "share/zsh/site-functions/_parprof"):
        assert (shared / "a prefix" / name).is_file()
    assert (shared / "uninstalled/usr/local/bin").is_dir()
    assert not [path for path in (shared / "uninstalled").rglob("*") if path.is_file()]


def test_package_declares_all_that_the_build_needs():
    needed = (guest.CHECKOUT / "scripts/packages/build.txt").read_text().split()
    declared = (guest.CHECKOUT / "debian/control").read_text().replace(",", " ").split()
    assert {*needed} - {*declared} == {"gcc", "libc6-dev", "make"}  # Debian implies these.


def test_one_command_installs_the_module(step):
    assert step("make")["dkms"].splitlines() == installed_for("6.1")
    assert "modprobe parprof" in step("make")["output"]


def test_missing_headers_are_named(step):
    refused = step("make-without-headers", succeeds=False)
    assert refused["files"] == ""
    for result in (refused, step("hook-without-headers")):
        assert f"install linux-headers-{release('6.12')}" in result["output"]


@pytest.mark.parametrize("name", ["broken-headers", "broken-image"])
def test_kernel_installs_though_the_module_does_not_compile(step, name):
    assert f"did not compile for Linux {release('6.12')}" in step(name)["output"]
    assert step(name)["dkms"].splitlines() == installed_for("6.1")


def test_kernel_would_not_install_without_the_hook(step):
    assert "autoinstall" in step("broken-without-hook", succeeds=False)["output"]


def test_new_kernel_gets_the_module(step):
    assert sorted(step("mended")["dkms"].splitlines()) == installed_for("6.1", "6.12")
    assert ".log" not in step("mended")["files"].replace("/make.log", "")


def test_packages_install(step):
    assert sorted(step("packages")["dkms"].splitlines()) == installed_for("6.1", "6.12")
    assert {"/usr/share/man/man1/parprof-report.1.gz", "/usr/share/zsh/vendor-completions/_parprof",
            "/usr/share/bash-completion/completions/parprof", "/usr/share/doc/parprof/install.md"
            } <= {*step("packages")["files"].replace(".md.gz", ".md").splitlines()}


def test_make_leaves_the_package_alone(step):
    refused = step("make-over-package", succeeds=False)
    assert "parprof-dkms" in refused["output"]
    assert refused["files"] == step("packages")["files"]


@pytest.mark.parametrize("name", ["unmake", "purge"])
def test_removal_leaves_nothing(step, name):
    assert (step(name)["dkms"], step(name)["files"]) == ("", "")


def check_sleep(report):
    assert report["complete"]
    assert report["elapsed_ns"] >= 200e6
    assert [thread["comm"] for thread in report["threads"]] == ["sleep"]
    assert report["threads"][0]["blocked_ns"] > 100e6


@pytest.mark.parametrize("name", ["profile-packaged", "profile-prefix"])
def test_installed_tool_works_without_the_source(step, name):
    check_sleep(json.loads(step(name)["report"]))


def restore(name):
    return (f"rm -rf /var/lib/dkms /var/log/parprof /usr/lib/modules\n"
            f"tar -xf steps/{name}/state.tar -C /\n")


def in_guest(shared, scripts, data=(), **options):
    return guest.run_each(scripts, bare=True, add=[shared / "parprof"],
                          data=[shared / "steps", *data], **options)


RECORD = "parprof record -- sleep 0.2; parprof report --json\n"


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_module_from_dkms_loads_and_records(shared, kernel):
    script = f"modprobe parprof; cat /sys/module/parprof/version >&2; {RECORD} rmmod parprof"
    results = in_guest(shared, {name: restore(name) + script for name in ("mended", "packages")},
                       kernel=kernel)
    for result in results.values():
        assert result.status == 0, result.stderr
        assert result.stderr.splitlines()[0] == VERSION
        assert "still loaded" not in result.stderr
        assert json.loads(result.stdout)["source"] == "module"
        check_sleep(json.loads(result.stdout))


def distribution(name, like):
    return f"printf 'ID={name}\\nID_LIKE=\"{like}\"\\n' >/etc/os-release\n"


SHIMS_KEY = "/var/lib/shim-signed/mok/MOK.der"
# In the order that they run: a guest cannot stop requiring signatures.
SITUATIONS = {
    "not-installed": (restore("unmake"), ["not installed", "make install-dkms"]),
    "nothing": (restore("make-without-headers"), ["not installed", "linux-headers-6.12"]),
    "no-headers": (restore("hook-without-headers"),
                   ["without the kernel's headers", "linux-headers-6.12"]),
    "not-compiled": (restore("broken-headers") + "grep -q 'has changed' /var/log/parprof/*\n",
                     ["did not compile", "/var/log/parprof/6.12"]),
    "not-loaded": (restore("packages"), ["installed but not loaded", "modprobe parprof"]),
    "older": ("insmod older.ko; trap 'rmmod parprof' EXIT\n", ["version 0.", "rmmod parprof"]),
    "unsigned": (restore("packages") + "echo 1 >/sys/module/module/parameters/sig_enforce\n"
                 "if modprobe parprof 2>/dev/null; then exit 1; fi\n",
                 ["requires a signature", "mokutil --import /var/lib/dkms/mok.pub"]),
    "ubuntu": (distribution("ubuntu", "debian"), [f"mokutil --import {SHIMS_KEY}"]),
    "mint": (distribution("linuxmint", "ubuntu debian"), [f"mokutil --import {SHIMS_KEY}"]),
    "own-key": ("mkdir -p /etc/dkms/framework.conf.d; cd /etc/dkms\n"
                "echo mok_certificate=/old.der >framework.conf\n"
                "printf '%s\\n' 'mok_certificate=\"/keys/$kernelver.der\" # ours' "
                "'# mok_certificate=/no.der' >framework.conf.d/key.conf; cd /work\n",
                ["mokutil --import /keys/6.12"]),
    "lockdown": ("mount -t tmpfs none /sys/kernel/security\n"
                 "echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown\n",
                 ["kernel lockdown requires a signature"]),
    "red-hat": (restore("hook-without-headers") + distribution("rocky", "rhel centos fedora"),
                ["install kernel-devel-6.12"]),
}
RECORDED = {"not-compiled": "bpf", "older": "module"}


@pytest.fixture(scope="module")
def situations(shared):
    packages.call("tar", "-xf", shared / "steps/packages/state.tar", "-C", shared, "--wildcards",
                  f"usr/lib/modules/{release('6.12')}/updates")
    module = lzma.decompress(next((shared / "usr").rglob("parprof.ko.xz")).read_bytes())
    older = shared / "older.ko"
    older.write_bytes(module.replace(f"{VERSION}\0".encode(), f"0{VERSION[1:]}\0".encode()))
    scripts = {name: setup + (RECORD if name in RECORDED else "") + f"parprof status >out/{name}"
               for name, (setup, _) in SITUATIONS.items()}
    return in_guest(shared, scripts, data=[older])


@pytest.mark.parametrize("name", SITUATIONS)
def test_status_gives_cause_and_remedy(situations, name):
    result = situations[name]
    assert result.status == 0, result.stderr
    for phrase in SITUATIONS[name][1]:
        assert phrase in " ".join(result.text(name).split())


@pytest.mark.parametrize("name", RECORDED)
def test_record_carries_on_and_says_why(situations, name):
    result = situations[name]
    assert json.loads(result.stdout)["source"] == RECORDED[name]
    for phrase in SITUATIONS[name][1]:
        assert phrase in result.stderr
