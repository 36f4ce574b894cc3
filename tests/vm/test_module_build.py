# SPDX-License-Identifier: GPL-2.0-only
"""Builds of the module from changed sources and against changed headers."""
import re
import shutil

import pytest

from support import guest
from vm.runner import host, kernels


@pytest.fixture
def sources(tmp_path):
    copy = tmp_path / "sources"
    for folder in ("module", "include"):
        shutil.copytree(guest.CHECKOUT / folder, copy / folder)
    shutil.copy(guest.CHECKOUT / "Kbuild", copy)
    return copy


def test_a_backported_signature_is_found_by_test_compile(sources, tmp_path):
    kernel = kernels.get("6.12")
    features = sources / "module/features.h"
    kernel.make(sources, "module/core/probes.o")
    assert "PP_HAVE_U64_CLONE_FLAGS" not in features.read_text()

    # The same release, but for one signature.
    header, = kernel.root.glob("usr/src/*/include/trace/events/task.h")
    changed = tmp_path / "backport/trace/events/task.h"
    changed.parent.mkdir(parents=True)
    changed.write_text(header.read_text().replace("unsigned long clone_flags", "u64 clone_flags"))
    kernel.make(sources, f"NOSTDINC_FLAGS=-nostdinc -I{tmp_path}/backport", "module/core/probes.o")
    assert "PP_HAVE_U64_CLONE_FLAGS" in features.read_text()


def test_the_guides_event_is_one_row_and_one_file(sources):
    guide = (guest.CHECKOUT / "docs/adding-an-event.md").read_text()
    row, file = re.findall(r"```c\n(.*?)\n```", guide, re.S)
    header = sources / "include/uapi/parprof.h"
    start = "#define PARPROF_EVENTS(X)"
    header.write_text(header.read_text().replace(start, f"{start} {row}"))
    (sources / "module/pmu/events/niceness.c").write_text(file + "\n")
    kernels.get("6.12").make(sources, host.JOBS, "modules")

    result = guest.run("""insmod parprof.ko; renice -n 5 $$
        perf record -qNo perf.data -e '{cpu-clock,parprof/niceness,sum/}:S' sha1sum /bin/perf >&2
        perf script -F event,period""", bare=True, data=[sources / "parprof.ko"])
    values = [int(line.split()[0]) for line in result.stdout.splitlines() if "niceness" in line]
    assert len(values) > 5 and set(values) == {25}
