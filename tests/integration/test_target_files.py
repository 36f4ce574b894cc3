# SPDX-License-Identifier: GPL-2.0-only
"""JIT maps and debug links: a target writes them, and a recorder that is root reads them."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support import live, stacks, tool
from support.stacks import sh

USER = 60001
AS_USER = f"setpriv --reuid {USER} --regid {USER} --clear-groups"
CODE = 0x10000000
LINE = f"{CODE:x} 20 generated code\\n"


@pytest.fixture
def home():
    """A directory that USER can enter, unlike pytest's."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        shutil.copy(tool.workload("compiler"), name)
        yield Path(name)


def jit_caller(home, prepare, prefix=()):
    """Runs a JIT as USER, lets `prepare` make its $map as root, and names the generated frame."""
    script = f"""mkfifo go; exec 3<&0
        {AS_USER} ./compiler put:a pause run:a pause <go | {{
            exec 4>go; read pid; map=/tmp/perf-$pid.map; {prepare}
            echo >&4; read pid; read _ <&3; rm $map; echo >&4; }}"""
    with live.record(home / "data", *prefix, "sh", "-ec", script, cwd=home) as recording:
        recording.wait_for("in_a")
        recording.resume()
    (path,) = (path.split(";") for path in stacks.sleeps(tool.folded(home / "data", "thread")))
    at = path.index("in_a")
    assert path[0] == "_start" and path[at - 3:at - 1] == ["main", "run"]
    return path[at - 1]


@pytest.mark.parametrize("line", [LINE, f"{CODE:#x} 0x20 generated code\\r\\n"])
def test_jit_map(home, line):
    assert jit_caller(home, f"printf '{line}' >$map; chown {USER} $map") == "generated code"


def test_jit_map_in_a_container(home):
    """It is named for the inner pid, in a /tmp that we do not share."""
    private = ["unshare", "-mpf", "sh", "-ec", 'mount -t tmpfs none /tmp; exec "$@"', "sh"]
    assert jit_caller(home, f"printf '{LINE}' >$map", private) == "generated code"


@pytest.mark.parametrize("prepare", [
    pytest.param("mkfifo $map", id="fifo"),
    pytest.param("mknod $map c 1 5", id="device"),
    pytest.param("truncate -s 1T $map", id="huge"),
    pytest.param("ln -s $PWD/map $map", id="symlink"),
    pytest.param("ln map $map", id="hard link"),
    pytest.param("install -m 640 map $map", id="unreadable"),
    pytest.param(f"install -o {USER + 1} map $map", id="planted by another user"),
])
def test_jit_maps_that_are_refused(home, prepare):
    assert jit_caller(home, f"printf '{LINE}' >map; {prepare}") == "[unknown]"


@pytest.mark.parametrize("prepare, named", [
    pytest.param("mv real link", True, id="readable"),
    pytest.param("ln -s real link", True, id="symlink"),
    pytest.param("mv real link; chmod 640 link", False, id="unreadable"),
    pytest.param("mkdir -m 700 closed; mv real closed; ln -s closed/real link", False,
                 id="symlink into a closed directory"),
    pytest.param("mkfifo link", False, id="fifo"),
    pytest.param("ln -s /dev/zero link", False, id="device"),
    pytest.param("ln -s link link", False, id="loop"),
    pytest.param("mv real link; truncate -s 1T link", False, id="huge"),
    pytest.param("mv real link; truncate -s 1000 link", False, id="cut short"),
])
def test_debug_links(home, prepare, named):
    stacks.build(home / "program", "-g", "-Wl,--build-id=none")
    sh("objcopy --only-keep-debug program link; strip program;"
       f"objcopy --add-gnu-debuglink=link program; mv link real; {prepare}", home)
    stack = stacks.longest_sleep(home, *AS_USER.split(), "./program", cwd=home)
    assert stack.startswith("_start;" if named else "program+0x")
    assert (";outer;middle;inner;" in stack) == named


def test_a_binary_that_claims_huge_sections(home):
    program = stacks.build(home / "program", "-g")
    image = bytearray(program.read_bytes())
    table = int.from_bytes(image[0x28:0x30], "little")
    for line in sh("readelf -SW program", home).splitlines():
        if " .debug_info " in line or " .symtab " in line:
            size = table + 64 * int(line.split("[")[1].split("]")[0]) + 32
            image[size:size + 8] = (1 << 39).to_bytes(8, "little")
    program.write_bytes(image)
    os.truncate(program, 1 << 40)
    done, folded = stacks.record(home, program)
    assert "too large" in done.stderr
    assert any(path.startswith("program+0x") for path in stacks.sleeps(folded))
