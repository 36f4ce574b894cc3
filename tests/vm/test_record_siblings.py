# SPDX-License-Identifier: GPL-2.0-only
"""`record --with` and `--with-bpf` through the module, and a hardware leader."""

import json

import pytest

from support import guest, situations, tool, values

FAULTS = """parprof record -q -o out/data -e page-faults --with-bpf memory_tier.o \
    --with bpf,code_page_size,data_page_size --with parprof/vma_dirty_pages/ -- toucher"""


@pytest.mark.parametrize("kernel", ["6.1", "6.12", "latest", "debug"])
def test_values_of_page_faults(kernel, tmp_path):
    result = guest.run(FAULTS, kernel=kernel, workloads=["toucher"],
                       data=[values.EXAMPLES / "memory_tier.o"])
    data = result.save("data", tmp_path)
    values.check_tiers(data)
    assert set(values.in_function(data, "in_slow_extent", "code_page_size")) == {4096}
    # The page that faults is not there yet, and those before it in the extent are dirty.
    assert set(values.in_function(data, "in_slow_extent", "data_page_size")) == {0}
    dirty = values.in_function(data, "in_slow_extent", "vma_dirty_pages")
    assert 0 <= min(dirty) < 128 and 384 < max(dirty) < 512


CYCLES = "parprof record -q -e cycles -F 999 --source module --with code_page_size"
# Each of these groups takes a counter, and the PMU has seven.
RIVALS = "perf stat -a -o /dev/null -e " + ",".join(["cycles"] * 12)


@pytest.fixture(scope="module")
def arm64():
    return guest.run_each({
        "bpf": "parprof record -q --source bpf -o out/bpf.data -- phases 400 >out/bpf.json",
        "alone": f"{CYCLES} -o out/alone.data -- phases 400 >out/alone.json",
        "multiplexed": f"{RIVALS} -- {CYCLES} -o out/multiplexed.data -- phases 400"
                       " >out/multiplexed.json",
    }, kernel="arm64", cpus=4, icount=True, workloads=["phases"])


def checked_phases(arm64, name, directory):
    assert arm64[name].status == 0, arm64[name].stderr
    take = situations.Take(arm64[name].save(f"{name}.data", directory),
                           [json.loads(arm64[name].text(f"{name}.json"))], points=3)
    take.check_sums()
    situations.check_phases(take, slow_cpus=True)
    return take


def test_cycles_are_the_default_where_there_is_a_pmu(arm64, tmp_path):
    assert checked_phases(arm64, "bpf", tmp_path).report["event"] == "cycles"


@pytest.mark.parametrize("name", ["alone", "multiplexed"])
def test_a_hardware_leader(arm64, name, tmp_path):
    take = checked_phases(arm64, name, tmp_path)
    assert (take.report["event"], take.report["source"]) == ("cycles", "module")
    assert set(values.in_function(take.path, "serial_phase", "code_page_size")) == {4096}
    levels = {event["parallelism"] for event in tool.script(take.path) if "values" in event
              and event["stack"] and event["stack"][0]["sym"] == "parallel_worker"}
    assert 2 <= max(levels) <= 4
    blamed = any("multiplex" in warning for warning in take.report["warnings"])
    assert blamed == (name == "multiplexed")
