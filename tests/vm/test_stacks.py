# SPDX-License-Identifier: GPL-2.0-only
"""What the build machine cannot show: arm64, and the names in kernel modules."""

from support import guest, stacks, stepping, tool


def test_every_instruction_unwinds_on_arm64():
    result = guest.run("single_step marked odd_frames", kernel="arm64", no_module=True,
                       workloads=["single_step", "odd_frames"])
    stepping.check(result.stdout)
    assert ";__kernel_rt_sigreturn;handler;leaf" in result.stdout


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
