# SPDX-License-Identifier: GPL-2.0-only
"""What the build machine cannot show: arm64, older kernels, and the names in kernel modules."""

import re

import pytest

from support import guest, stacks, stepping, tool


def test_every_instruction_unwinds_on_arm64(tmp_path):
    """On a CPU that signs return addresses; and code without tables must do as well as with."""
    source = guest.CHECKOUT / "tests/workloads/odd_frames.c"
    builds = {"tables": [], "bare": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]}
    for name, flags in builds.items():
        stacks.build(tmp_path / name, "-D_GNU_SOURCE", f"-I{source.parent}", "-fomit-frame-pointer",
                     "-mbranch-protection=pac-ret", "-Wl,-z,now", *flags, source=source.read_text(),
                     compiler=("aarch64-linux-gnu-gcc", "-xc"))
    result = guest.run("""
        single_step marked odd_frames
        for name in tables bare; do single_step marked $name >out/$name; done
    """, kernel="arm64", pauth=True, no_module=True, workloads=["single_step", "odd_frames"],
                       add=[tmp_path / name for name in builds])
    stepping.check(result.stdout)
    assert ";__kernel_rt_sigreturn;handler;leaf" in result.stdout
    assert re.search(r"^signature (\w+) \1$", result.stderr, re.M), result.stderr
    assert ";main;tour;" in result.text("tables") and stacks.TRUNCATED not in result.text("tables")
    assert result.text("bare") == result.text("tables")


def test_recorded_stacks_on_arm64(tmp_path):
    scenes = {"outer": ";main;outer;inner;", "interrupted": ";__kernel_rt_sigreturn;handler;",
              "threaded": ";thread_main;"}
    script = f"for scene in {' '.join(scenes)}; do call_paths $scene; done"
    result = guest.run(f"parprof record -o out/data -- sh -c '{script}'", kernel="arm64",
                       workloads=["call_paths"])
    sleeps = stacks.sleeps(tool.folded(result.save("data", tmp_path), "thread"))
    assert not any(stacks.TRUNCATED in path for path in sleeps)
    assert all(any(callers in path for path in sleeps) for callers in scenes.values())


def test_a_module_that_is_loaded_mid_run_has_names(tmp_path):
    """kallsyms was read before it came. Its start and its first context take dozens of samples."""
    result = guest.run("""
        parprof record -o out/data --source bpf -F 2000 -- sh -ec '
            insmod /parprof.ko
            parprof stat --source module -- true'
        grep '\\[parprof]' /proc/kallsyms >out/symbols
    """, no_module=True)
    known = {line.split()[2] for line in result.text("symbols").splitlines()}
    rows = tool.report(result.save("data", tmp_path), "--children")["rows"]
    names = {row["sym"] for row in rows if "parprof]" in row["dso"]}
    assert names and names <= known


@pytest.mark.parametrize("kernel", ["6.12", "arm64"])
def test_the_hook_on_schedule_leaves_no_frame(tmp_path, kernel):
    """These kernels hook its return through a trampoline, under which every switch then runs."""
    result = guest.run("parprof record -o out/data --source bpf -F 2000 -- pingpong 3000",
                       kernel=kernel, no_module=True, workloads=["pingpong"])
    paths = [";".join(frames) for frames, _ in tool.folded(result.save("data", tmp_path), "cpu")]
    callers = {match[1] for path in paths
               if (match := re.search(r";pipe_read_\[k];(.*);__schedule_\[k]", path))}
    assert "schedule_[k]" in callers
    assert [path for path in paths
            if re.search(r";schedule_\[k];(\[unknown]|schedule_\[k])", path)] == []
