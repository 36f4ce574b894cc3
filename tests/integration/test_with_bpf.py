# SPDX-License-Identifier: GPL-2.0-only
"""`record --with-bpf`, with the examples and with programs that are wrong."""

import json
import subprocess
import sysconfig

import pytest

from support import tool, values


def record(path, example, *options):
    options = [*options, "--with-bpf", values.EXAMPLES / example]
    return json.loads(tool.record(path, tool.workload("toucher"), options=options))


def test_memory_tiers_reach_script_and_report(tmp_path):
    data = tmp_path / "data"
    record(data, "memory_tier.o", "-e", "page-faults")
    values.check_tiers(data)
    rows = tool.report(data, "--sort", "bpf,sym", "--where", "bpf=1", "--metric", "cpu")["rows"]
    assert rows[0]["sym"] == "in_slow_extent"
    assert "in_fast_extent" not in [row["sym"] for row in rows]
    assert "bpf=1" in tool.run("script", "-i", data).stdout


def test_a_clock_has_no_data_address(tmp_path):
    record(tmp_path / "data", "memory_tier.o", "-e", "cpu-clock")
    samples = [event for event in tool.script(tmp_path / "data") if "values" in event]
    assert {sample["values"]["bpf"] for sample in samples} == {None}


def test_address_space_agrees_with_proc(tmp_path):
    truth = record(tmp_path / "data", "address_space.o", "-e", "page-faults")
    assert set(values.in_function(tmp_path / "data", "in_slow_extent", "bpf")) == {truth["pages"]}


HEAD = 'SEC("perf_event") long {}(struct bpf_perf_event_data *sample)'


@pytest.mark.parametrize("source, words", [
    (HEAD.format("f") + "{ return *(long *)sample->addr; }", "invalid mem access"),
    (HEAD.format("f") + "{ return sample[1].addr; }", "invalid bpf_context access"),
    (HEAD.format("f") + "{ return 1; }" + HEAD.format("g") + "{ return 2; }", "several"),
    ("int nothing;", "no program"),
], ids=["pointer", "context", "several", "none"])
def test_a_wrong_program_gets_the_reason(tmp_path, source, words):
    (tmp_path / "wrong.c").write_text(f'#include "sample.h"\n{source}\n')
    subprocess.run(["clang", "-target", "bpf", "-O2", "-g", "-I", tool.ROOT / "examples",
                    "-idirafter", "/usr/include/" + sysconfig.get_config_var("MULTIARCH"),
                    "-c", "wrong.c"], cwd=tmp_path, check=True)
    done = tool.run("record", "--with-bpf", "wrong.o", "touch", "ran", cwd=tmp_path, status=125)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["wrong.c", "wrong.o"]


@pytest.mark.parametrize("path, words", [("/etc/passwd", "not a BPF object"), ("no.o", "No such")])
def test_what_is_no_program(tmp_path, path, words):
    assert words in tool.run("record", "--with-bpf", path, "true", cwd=tmp_path, status=125).stderr
