# SPDX-License-Identifier: GPL-2.0-only
"""Deep stacks make a small file and a large profile. Whatever record wrote, report opens."""

import json
import resource
import subprocess

from support import synth, tool
from support.profiles import warned
from support.synth import MS, T0

MIB = 1 << 20


def capped(mib):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (mib * MIB,) * 2)


def deep_file(path, count, used=True):
    """`count` stacks of 1,000 frames, each under a root of its own, at 100 bytes or so a stack."""
    writer = synth.Writer(features=0)
    writer.put(synth.THREAD, T0, 1, process=1, pid=1, tid=1, comm="deep")
    tail = writer.frame("dive") * 998 + writer.frame("leaf")
    for index in range(count):
        first = 1 + 1000 * index
        frames = writer.frame(f"root{index}") + tail
        writer.payload += synth.entry(66, synth.number(first) + b"\0" + synth.number(1000) + frames)
        if used:
            clocks = synth.signed(MS) + bytes(4)
            writer.payload += synth.entry(synth.SAMPLE, synth.signed(MS) + b"\1" + clocks +
                                          synth.number(first + 999))
    writer.payload += synth.entry(synth.END, b"")
    packed = subprocess.run(["zstd", "-1"], input=writer.payload, stdout=subprocess.PIPE,
                            check=True).stdout
    # A frame that zstd skips keeps the chunk within the format's limit on expansion.
    padding = max(len(writer.payload) // 60 - len(packed), 0)
    packed += b"\x50\x2a\x4d\x18" + padding.to_bytes(4, "little") + bytes(padding)
    path.write_bytes(synth.HEADER + synth.chunk(packed, 0, codec=1, size=len(writer.payload)))
    return path


def test_a_small_file_of_deep_stacks_opens_whole(tmp_path):
    path = deep_file(tmp_path / "deep.data", 3000)
    assert path.stat().st_size < 200_000
    report = tool.report(path, "--sort", "sym")
    assert [(row["sym"], row["cpu_ns"]) for row in report["rows"]] == [("leaf", 3000 * MS)]
    assert report["doubts"]["shortened"]["cpu_ns"] == 0


def test_stacks_are_shortened_when_memory_is_short(tmp_path):
    path = deep_file(tmp_path / "deep.data", 1500)
    report = json.loads(tool.run("report", path, "--json", "--children", "--sort", "sym",
                                 preexec_fn=capped(256)).stdout)
    rows = {row["sym"]: row["children_cpu_ns"] for row in report["rows"]}
    assert rows["leaf"] == 1500 * MS and rows["root1499"] == MS
    assert 0 < rows["[omitted]"] == report["doubts"]["shortened"]["cpu_ns"] < 1500 * MS
    assert warned(report, "[omitted]")


def test_stacks_that_no_record_uses_are_refused(tmp_path):
    path = deep_file(tmp_path / "bomb.data", 12000, used=False)
    done = tool.run("report", path, status=1, preexec_fn=capped(512))
    assert "is not a valid recording" in done.stderr


def peak_of_recording(path, *options):
    done = subprocess.run(["time", "-f", "%M", tool.PARPROF, "record", "-o", path, "-F", "4000",
                           *options, "--", tool.workload("crowd"), "stacks", "3000"],
                          capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) * 1024, done.stderr


def test_the_closing_verdict_takes_little_memory(tmp_path):
    path = tmp_path / "deep.data"
    quiet, _ = peak_of_recording(path, "-q")
    peak, messages = peak_of_recording(path)
    assert "Fix first" in messages and "omitted" not in messages and "error" not in messages
    assert peak < quiet + 32 * MIB
    rows = tool.report(path, "--children", "--sort", "sym", "--metric", "cpu")["rows"]
    assert {"innermost", "dive"} <= {row["sym"] for row in rows}
