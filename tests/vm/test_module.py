# SPDX-License-Identifier: GPL-2.0-only
"""The module on every kernel of the matrix. The scenarios are in tests/module.

Whatever is measured runs in a guest that counts instructions for time, so that the load on the
host cannot move it. The scenarios that check themselves run in an ordinary guest, which is faster.
"""
import collections
import functools
import json
import re

import pytest

from support import guest
from support.replay import replay

SELF_CHECKING = """netlink_errors event_errors lifetimes many_contexts pid_namespace unprivileged
    setuid_exec user_limit task_limit attach_to_running threads_and_processes on_exec
    exit_before_exec exec_from_thread cgroup_moves enabled_late default_contexts
    note hotplug preempted_read permitted_cpu_wide quiet_refusal""".split()
# These rest on nothing that differs between kernels, and so run on one.
PORTABLE = """excluded_owner context_after_exec sample_context excluded_notes quiet_cpus
    many_cgroups""".split()
CHECKS = {name: f"module_lab {name}" for name in SELF_CHECKING + PORTABLE}
CHECKS["unwritten_clock"] = "module_lab unwritten_samples clock"
CHECKS["unload"] = "module_lab nothing_left; rmmod parprof; insmod /parprof.ko"

# The sanitizers put so much time between the module's probe and perf's switch record, and into
# starting a thread, that neither the records nor the workload's phases are good to 1% there.
TIMED_KERNELS = [kernel for kernel in guest.KERNELS if kernel != "debug"]
# Those on which a large mapping's dirty pages are counted before the sample.
EARLY_COUNT_KERNELS = [kernel for kernel in guest.KERNELS if kernel not in ("arm64", "rt")]
PHASE_MS = 40
# With -a, perf shares the wall clock while it is still starting.
RECORD = f"""
perf record -q -N -B -o perf.data {{scope}} -c 250000 -e '{{{{{{leader}},{{wall}}}}}}:S' \
    -- sh -c 'sleep 0.2; exec module_lab phases {PHASE_MS * 3}'
perf script -i perf.data -F event,period,ip,sym
"""
CGROUP_STAT = f"""
mkdir /sys/fs/cgroup/stat
perf stat -x, -a -e task-clock,parprof/running/ -G stat,stat -- \
    sh -c 'echo $$ >/sys/fs/cgroup/stat/cgroup.procs; exec module_lab phases {PHASE_MS}'
"""


def checks(kernel):
    found = {name: script for name, script in CHECKS.items()
             if name not in PORTABLE or kernel == "6.12"}
    if kernel == "rt":
        # Each tick wakes real-time threads there, and to balance them the scheduler calls the CPU.
        found["quiet_refusal"] = ("echo NO_RT_PUSH_IPI >/sys/kernel/debug/sched/features; "
                                  + found["quiet_refusal"])
    return found


def measurements(kernel):
    found = {"replay": "module_lab replay"}
    found["sysfs"] = "cd /sys/bus/event_source/devices/parprof; grep . events/* format/*"
    found["list"] = "perf list pmu"
    if kernel in TIMED_KERNELS:
        found["stat"] = ("module_lab watch perf stat -x, -e parprof/wall/ -- "
                         f"module_lab phases {PHASE_MS * 5}")
        found["cgroup_stat"] = CGROUP_STAT
        # Older perf follows no new thread with this kind of group.
        found["record"] = RECORD.format(scope="" if kernel == "latest" else "-a",
                                        leader="cpu-clock", wall="parprof/wall/")
    if kernel != "debug":  # which has no time namespaces
        found["time_namespace"] = "module_lab time_namespace"
    found["code_pages"] = "module_lab code_pages clock"
    found["excluded_modes"] = "module_lab excluded_modes"
    found["in_scheduler"] = "module_lab dirty_pages_in_scheduler"
    if kernel == "arm64":
        found["unwritten"] = "module_lab unwritten_samples cycles"
        found["cycles_pages"] = "module_lab code_pages cycles"
        found["cycles_record"] = RECORD.format(scope="-a", leader="cycles",
                                               wall="0x70617270:0/name=wall/")
    else:
        found["fault_pages"] = "module_lab fault_pages"
        found["dirty_pages"] = "module_lab dirty_pages"
        found["unwritten"] = "module_lab unwritten_samples faults"
        found["kernel_addresses"] = "module_lab kernel_addresses"
    if kernel in EARLY_COUNT_KERNELS:
        found["latency"] = "module_lab dirty_pages_latency"
        found["noted"] = "module_lab dirty_pages_noted"
    # It cannot be undone, and so it comes last.
    if kernel != "debug":
        found["lockdown"] = "module_lab lockdown"
    return found


@functools.cache
def boot(kernel, measuring):
    """Returns the results or the failure, so that a guest that fails is not started again."""
    options = dict(kernel=kernel, workloads=["module_lab"])
    try:
        if not measuring:
            return guest.run_each(checks(kernel), cpus=3, parallel=kernel == "6.12", **options)
        return guest.run_each(measurements(kernel), cpus=4, icount=True, **options)
    except AssertionError as failure:
        return failure


def outcome(kernel, name):
    results = boot(kernel, name not in CHECKS)
    assert not isinstance(results, AssertionError), str(results)
    assert results[name].status == 0, results[name].stderr
    return results[name]


def last_json(result):
    return json.loads(result.stdout[result.stdout.rindex('{"target"'):])


every_kernel = pytest.mark.parametrize("kernel", guest.KERNELS)
timed_kernels = pytest.mark.parametrize("kernel", TIMED_KERNELS)
x86_kernels = pytest.mark.parametrize("kernel", [k for k in guest.KERNELS if k != "arm64"])


@pytest.mark.parametrize("kernel, name", [(k, name) for k in guest.KERNELS for name in checks(k)])
def test_scenario(kernel, name):
    assert outcome(kernel, name).stderr == ""


@timed_kernels
def test_a_time_namespace_shifts_no_time(kernel):
    assert outcome(kernel, "time_namespace").stderr == ""


@every_kernel
def test_events_add_up_to_the_histogram(kernel):
    facts = last_json(outcome(kernel, "replay"))
    assert sum(facts["wall"]) == sum(facts["process"]["levels"][1:]) > 0


@timed_kernels
@pytest.mark.parametrize("scope", ["process", "cgroup", "system"])
def test_histogram_agrees_with_switch_records(kernel, scope):
    facts = last_json(outcome(kernel, "replay"))
    context = facts[scope]
    is_member = (lambda pid: pid != 0) if scope == "system" else facts["target"].__eq__
    truth = replay(facts["switches"], is_member, context["start"], context["now"])

    assert len(context["levels"]) == 5 and min(context["levels"]) > 0
    misplaced = sum(abs(ns - truth.levels[level]) for level, ns in enumerate(context["levels"]))
    print(f"misplaced: {misplaced / (context['now'] - context['start']):.4%}")
    assert misplaced <= 0.01 * (context["now"] - context["start"])
    switches = [pair for pair in truth.switches if scope == "system" or is_member(pair[0])]
    assert context["switches"] == pytest.approx(len(switches), rel=0.01, abs=1)
    if scope != "system":
        crossings = sum(after != before for before, after in switches)
        assert context["cgroup_switches"] == pytest.approx(crossings, abs=1)


@timed_kernels
@pytest.mark.parametrize("event", ["wall", "running", "parallelism"])
def test_each_cpus_count_agrees_with_switch_records(kernel, event):
    facts = last_json(outcome(kernel, "replay"))
    truth = getattr(replay(facts["switches"], facts["target"].__eq__, facts["process"]["start"],
                           facts["process"]["now"]), event)
    errors = [abs(count - truth[cpu]) for cpu, count in enumerate(facts[event])]
    assert sum(errors) <= 0.01 * sum(truth.values())


@every_kernel
def test_event_numbers_and_units_are_pinned(kernel):
    files = dict(line.split(":", 1) for line in outcome(kernel, "sysfs").stdout.splitlines())
    events = {"wall": "ns", "running": "ns", "parallelism": "thread-ns", "level": "threads",
              "stall": "ns", "code_page_size": "bytes", "data_page_size": "bytes",
              "vma_dirty_pages": "pages", "bpf": "value"}
    for number, (name, unit) in enumerate(events.items()):
        assert files[f"events/{name}"] == f"event={number}"
        assert files[f"events/{name}.unit"] == unit
        assert f"parprof/{name}/" in outcome(kernel, "list").stdout
    assert [files[f"format/{term}"] for term in ("event", "global", "sum", "context")] == [
        "config:0-7", "config:8", "config:9", "config1:0-63"]
    assert files["format/exclude_owner"] == "config:10"


@timed_kernels
def test_perf_stat_counts_the_time_in_which_a_thread_ran(kernel):
    result = outcome(kernel, "stat")
    count, unit, name = result.stderr.splitlines()[-1].split(",")[:3]
    job, machine = map(json.loads, result.stdout.splitlines())
    switches = machine["switches"]
    truth = sum(replay(switches, job["pid"].__eq__, job["start"], max(switches)[0]).wall.values())
    print(f"off by {float(count) / truth - 1:.3%}")
    assert (unit, name) == ("ns", "parprof/wall/")
    assert float(count) == pytest.approx(truth, rel=0.02)


@timed_kernels
def test_perf_stat_counts_a_cgroup_from_its_first_run(kernel):
    lines = outcome(kernel, "cgroup_stat").stderr.splitlines()
    clock, running = (line.split(",") for line in lines)
    assert (clock[1], running[1]) == ("msec", "ns")
    assert float(running[0]) == pytest.approx(float(clock[0]) * 1e6, rel=0.02)


@pytest.mark.parametrize("kernel, name", [*((k, "record") for k in TIMED_KERNELS),
                                          ("arm64", "cycles_record")])
def test_perf_record_gives_a_wall_clock_profile(kernel, name):
    truth, *lines = outcome(kernel, name).stdout.splitlines()
    truth = json.loads(truth)
    wall, leader = collections.Counter(), collections.Counter()
    for line in lines:
        period, event, symbol = re.fullmatch(r"\s*(\d+)\s+(\S+):\s+\S+\s*(.*)", line).groups()
        (wall if "wall" in event else leader)[symbol] += int(period)

    def serial_share(profile):
        return profile["serial_phase"] / (profile["serial_phase"] + profile["parallel_phase"])

    print(f"serial: {serial_share(wall):.1%} of wall, {serial_share(leader):.1%} of the leader")
    expected = truth["serial"] / (truth["serial"] + truth["parallel"])
    assert serial_share(wall) == pytest.approx(expected, abs=0.03)
    assert serial_share(leader) < 0.35


@pytest.mark.parametrize("kernel, name", [*((k, "code_pages") for k in guest.KERNELS),
                                          ("arm64", "cycles_pages")])
def test_code_page_size_equals_perfs_in_interrupts(kernel, name):
    """The scenario compares each sample. This checks that there were some of each kind."""
    counts = json.loads(outcome(kernel, name).stdout)
    assert counts["user"]["small"] > 5 and counts["user"]["huge"] > 5
    assert counts["user"]["unknown"] == 0
    in_kernel = counts["kernel"]
    if kernel == "arm64":
        assert in_kernel["unknown"] == sum(in_kernel.values()) > 5
    else:
        assert in_kernel["small"] + in_kernel["huge"] > 5 and in_kernel["unknown"] == 0


@x86_kernels
def test_page_sizes_equal_perfs_at_faults(kernel):
    counts = json.loads(outcome(kernel, "fault_pages").stdout)
    for kind in ("code", "data"):
        assert counts[kind]["small"] >= 14 and counts[kind]["huge"] >= 14
        # Only if the task was preempted between the fault and its sample.
        assert counts[kind]["unknown"] <= 2
    assert counts["data"]["absent"] >= 14


@x86_kernels
def test_dirty_pages_follow_the_writes_and_smaps(kernel):
    rows = json.loads(outcome(kernel, "dirty_pages").stdout)
    assert len(rows) == 22
    for written, smaps, event in rows:
        assert smaps == written
        assert event == (-1 if kernel == "rt" else written)


@pytest.mark.parametrize("kernel", EARLY_COUNT_KERNELS)
def test_interrupts_are_taken_while_a_large_mapping_is_counted(kernel):
    event, smaps, fault_ns, without_interrupts_ns = json.loads(outcome(kernel, "latency").stdout)
    assert event == smaps == 65
    assert without_interrupts_ns < fault_ns / 4


@pytest.mark.parametrize("kernel", EARLY_COUNT_KERNELS)
def test_a_large_mapping_is_counted_for_a_note(kernel):
    assert outcome(kernel, "noted").stderr == ""


@every_kernel
def test_dirty_pages_may_be_read_under_the_run_queue_lock(kernel):
    counted, unknown = json.loads(outcome(kernel, "in_scheduler").stdout)
    assert counted + unknown >= 100
    assert (counted > 0) == (kernel != "rt")


@every_kernel
def test_an_overflow_without_a_sample_leaves_no_value(kernel):
    assert outcome(kernel, "unwritten").stderr == ""


@every_kernel
def test_exclude_kernel_and_exclude_user_are_honoured(kernel):
    assert outcome(kernel, "excluded_modes").stderr == ""


@x86_kernels
def test_an_ordinary_user_learns_nothing_of_kernel_addresses(kernel):
    assert outcome(kernel, "kernel_addresses").stderr == ""


@timed_kernels
def test_lockdown_refuses_a_note_that_may_name_the_kernel(kernel):
    assert outcome(kernel, "lockdown").stderr == ""
