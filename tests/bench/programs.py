# SPDX-License-Identifier: GPL-2.0-only
"""Changes to programs that are not ours. Each is a pair of shell commands, and the question."""

import dataclasses
import subprocess
from pathlib import Path

from support import tool

ONE_CPU = "taskset -c 0"
SOURCES = sorted(path for folder in ("base", "file", "model/load", "model/tables")
                 for path in (tool.ROOT / "user" / folder).glob("*.c"))


@dataclasses.dataclass
class Change:
    name: str
    before: str
    after: str
    question: str  # options of whatif; {} is the percentage that `alone` gives
    alone: tuple = ()  # the changed step by itself, before and after
    prefix: str = ""  # of the recorder


def write_builds():
    """The same jobs for make and for ninja, with a slow one among them and another at the end."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).strip()
    jobs = [f"gcc -D_GNU_SOURCE $LEVEL -I{tool.ROOT}/user -I{tool.ROOT}/include {flags} -w -c "
            f"{path} -o {path.stem}.o" for path in SOURCES]
    jobs.insert(4, "$SLOW")
    jobs = {f"job{index}": job.replace("$", "$$") for index, job in enumerate(jobs)}
    Path("Makefile").write_text(f"all: {' '.join(jobs)}\n\t$$LAST\n" + "".join(
        f"{name}:\n\t{job}\n" for name, job in jobs.items()))
    Path("build.ninja").write_text(
        f"rule run\n command = $job\nbuild all: run {' '.join(jobs)}\n job = $$LAST\n" +
        "".join(f"build {name}: run\n job = {job}\n" for name, job in jobs.items()))


def write_tests():
    Path("test_suite.py").write_text(
        "import hashlib, os, time, pytest\n"
        "@pytest.mark.parametrize('n', range(60))\n"
        "def test_one(n):\n"
        "    time.sleep(float(os.environ['NAP']) if n == 5 else 0)\n"
        "    hashlib.pbkdf2_hmac('sha256', b'', b'', 60000)\n")
    Path("pytest.ini").touch()
    Path("t").mkdir()
    for index in range(24):
        step = "sleep $NAP" if index == 3 else "bzip2 <small.tar >/dev/null"
        Path(f"t/{index:02}.t").write_text(f"{step}; echo 1..1; echo ok\n")


def prepare():
    subprocess.run("mkdir tree; tar -cf - -C /usr include 2>/dev/null | head -c 60M >big.tar;"
                   "tar -xf big.tar -C tree 2>/dev/null; head -c 1M big.tar >small.tar;"
                   "head -c 4M big.tar >medium.tar; xz -1 -T0 -k big.tar; zstd -q big.tar",
                   shell=True, check=True)
    Path("rows.sql").write_text("drop table if exists t; create table t(a);\n" +
                                "insert into t values (randomblob(3000));\n" * 1200)
    write_builds()
    write_tests()


def build(runner, slow="sleep 1.5", last="sleep 0.4", level="-O2"):
    return f"SLOW='{slow}' LAST='{last}' LEVEL={level} {runner} -j2"


def sqlite(mode):
    return f"sqlite3 -cmd 'pragma synchronous={mode}' rows.db <rows.sql"


def fewer_cpus(name, command):
    return Change(f"{name}: 1 CPU for 2", command, f"{ONE_CPU} sh -c \"{command}\"", "--cpus 1")


def more_cpus(name, command):
    return Change(f"{name}: 2 CPUs for 1", command, command, "--cpus 2", prefix=ONE_CPU)


MAKE, NINJA, XZ = "make -s", "ninja", "xz -fk medium.tar"
TAR = "tar -cf - tree | "
PYTEST = "/usr/bin/python3 -B -m pytest -q -p no:cacheprovider"
PROVE = "prove -j2 --exec sh t"
CHANGES = [
    Change("make -j2: no slow step, which sleeps", build(MAKE, last="true"),
           build(MAKE, "true", "true"), "--faster comm:sleep"),
    Change("make -j2: a slow step halved", build(MAKE, "sleep 3", "true"),
           build(MAKE, "sleep 1.5", "true"), "--faster comm:sleep=50"),
    Change("make -j2: no slow step, which computes", build(MAKE, XZ), build(MAKE, "true"),
           "--faster comm:xz"),
    Change("make -j2: -O0 for -O2", build(MAKE, "sleep 0.8"), build(MAKE, "sleep 0.8", level="-O0"),
           "--faster comm:cc1={0} --faster comm:as={0} --faster comm:gcc={0}",
           (build(MAKE, "true", "true"), build(MAKE, "true", "true", "-O0"))),
    fewer_cpus("make -j2", build(MAKE, "sleep 0.5")),
    more_cpus("make -j2", build(MAKE, "sleep 0.5")),
    Change("ninja -j2: no slow step", build(NINJA, XZ), build(NINJA, "true"), "--faster comm:xz"),
    Change("ninja -j2: two sleeps halved", build(NINJA), build(NINJA, "sleep 0.75", "sleep 0.2"),
           "--faster comm:sleep=50"),
    Change("tar, gzip: -1 for -6", TAR + "gzip", TAR + "gzip -1", "--faster comm:gzip={}",
           ("gzip <big.tar", "gzip -1 <big.tar")),
    Change("tar, gzip: cat for gzip", TAR + "gzip", TAR + "cat", "--faster comm:gzip"),
    fewer_cpus("xz -d, gzip -1", "xz -dT1 <big.tar.xz | gzip -1"),
    Change("xz -d, gzip -1: zstd for xz", "xz -dT1 <big.tar.xz | gzip -1",
           "zstd -d <big.tar.zst | gzip -1", "--faster comm:xz={}",
           ("xz -dT1 <big.tar.xz", "zstd -d <big.tar.zst")),
    Change("tar, pigz -p2: -3 for -9", TAR + "pigz -p2 -9", TAR + "pigz -p2 -3",
           "--faster comm:pigz={}", ("pigz -p2 -9 <big.tar", "pigz -p2 -3 <big.tar")),
    Change("xz: -T1 for -T2", "xz -1 -T2 <big.tar", "xz -1 -T1 <big.tar", "--cpus 1"),
    more_cpus("zstd -T2", "zstd -9 -T2 -B4M <big.tar"),
    Change("SQLite: no fsync", sqlite("full"), sqlite("off"), "--faster fdatasync"),
    Change("SQLite beside gzip: no fsync", f"gzip -1 <big.tar & {sqlite('full')}; wait",
           f"gzip -1 <big.tar & {sqlite('off')}; wait", "--faster fdatasync"),
    Change("pytest: no slow test", f"NAP=1 {PYTEST}", f"NAP=0 {PYTEST}", "--faster class:sleep"),
    Change("pytest -n2: no slow test", f"NAP=1 {PYTEST} -n2", f"NAP=0 {PYTEST} -n2",
           "--faster class:sleep"),
    Change("prove -j2: no slow test", f"NAP=1.5 {PROVE}", f"NAP=0 {PROVE}", "--faster comm:sleep"),
]
