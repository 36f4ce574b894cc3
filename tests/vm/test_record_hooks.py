# SPDX-License-Identifier: GPL-2.0-only
"""What the BPF side must not do to the kernel or to the result, as only a guest can show."""

import functools
import json
import re

import pytest

from support import guest, tool

WHOLE = "parprof record -q --source {0} -o out/{0}-{1} {2} -- quarter_asleep"
SCRIPTS = {
    **{(source, "system"): WHOLE.format(source, "system", "-a") for source in ("module", "bpf")},
    **{(source, "cgroup"): "mkdir -p /sys/fs/cgroup/ours; echo 0 >/sys/fs/cgroup/ours/cgroup.procs;"
       + WHOLE.format(source, "cgroup", "-G ours") for source in ("module", "bpf")},
    "cpus": """
        taskset 1 situations spin 600000 & pid=$!
        until [ -e ready ]; do sleep 0.05; done; rm ready
        taskset 1 parprof record -q -C 1 -o out/cpus -- sh -ec "
            sleep 0.2; taskset -p 2 $pid; sleep 0.3; taskset -p 1 $pid; sleep 0.4" >/dev/null
        kill $pid""",
    # Far more threads than get a place without allocating, and all stir while we attach.
    "allocations": """
        t=/sys/kernel/tracing
        echo 'p:allocate bpf_selem_alloc' >$t/kprobe_events; echo 1 >$t/events/kprobes/enable
        echo 1 >$t/options/stacktrace
        situations fidgets 1200 50 & pid=$!
        until [ -e ready ]; do sleep 0.05; done
        parprof record -q --source bpf -o out/attached -p $pid -- sleep 0.05
        kill $pid; cat $t/trace""",
    "second tracer": """
        mkfifo gate
        parprof record -q --source bpf -o out/first -- sh -c ': >started; read line <gate' & pid=$!
        until [ -e started ]; do sleep 0.05; done; sleep 1
        parprof record -q --source bpf -o second -- true; echo >gate; wait $pid""",
    "lockdown": """
        mount -t securityfs none /sys/kernel/security
        echo confidentiality >/sys/kernel/security/lockdown; umount /sys/kernel/security
        parprof record -o out/locked -- true; parprof status --json""",
}


@functools.cache
def outcomes():
    return guest.run_each(SCRIPTS, kernel="6.1", cpus=2, icount=True,
                          workloads=["quarter_asleep", "situations"])


def outcome(name):
    result = outcomes()[name]
    assert result.status == 0, result.stderr
    return result


@pytest.mark.parametrize("target", ["system", "cgroup"])
@pytest.mark.parametrize("source", ["module", "bpf"])
def test_the_recorder_changes_no_level_and_takes_no_blame(source, target, tmp_path):
    result = outcome((source, target))
    path, truth = result.save(f"{source}-{target}", tmp_path), json.loads(result.stdout)
    report, stacks = tool.report(path), tool.folded(path)
    assert not [thread for thread in report["threads"] if thread["comm"] == "parprof-worker"]
    assert not tool.time_under(tool.folded(path, "thread"), "pp_recorder_run")
    levels = {row["level"]: row["wall_ns"] for row in report["parallelism"]}
    assert levels.get(2, 0) < 0.01 * truth["elapsed"]
    assert tool.time_under(stacks, "doze") == pytest.approx(truth["slept"], rel=0.03)
    assert tool.time_under(stacks, "compute") == pytest.approx(truth["elapsed"] - truth["slept"],
                                                               rel=0.03)


def test_a_thread_counts_only_while_it_is_on_the_chosen_cpu(tmp_path):
    report = tool.report(outcome("cpus").save("cpus", tmp_path))
    [spinner] = [thread for thread in report["threads"] if thread["comm"] == "situations"]
    assert 290e6 < spinner["running_ns"] < report["elapsed_ns"] - 590e6
    assert max(row["level"] for row in report["parallelism"]) == 1
    assert report["cpu_ns"] == pytest.approx(spinner["running_ns"], rel=0.05)


def test_no_hook_of_the_scheduler_allocates(tmp_path):
    result = outcome("allocations")
    callers = set(re.findall(r"^ => (\w+)", result.stdout, re.M))
    assert result.stdout.count(" allocate: ") > 50 and "bpf_seq_read" in callers
    assert not callers & {"__schedule", "try_to_wake_up"}
    assert not re.search(r"\[\d+\] d\S+ +[\d.]+: allocate", result.stdout), "interrupts were off"
    report = tool.report(result.save("attached", tmp_path))
    assert len(report["threads"]) == 1201 and not report["lost"]


def test_a_wait_keeps_its_stack_when_another_tracer_hooks_the_scheduler(tmp_path):
    path = outcome("second tracer").save("first", tmp_path)
    stacks = tool.folded(path)
    assert tool.time_under(stacks, "open", "[wait:pipe]") > 0.95 * sum(ns for _, ns in stacks)


def test_lockdown_is_named_and_another_source_records():
    result = outcome("lockdown")
    sources = {source["name"]: source for source in json.loads(result.stdout)["sources"]}
    assert "lockdown=confidentiality" in sources["bpf"]["reason"]
    assert "lockdown" in result.stderr and sources["events"]["works"]


def ring_sizes(descriptors):
    return [*map(int, re.findall(r"^map_type:\s+27$.*?^max_entries:\s+(\d+)", descriptors,
                                 re.M | re.S))]


def test_samples_of_a_hardware_event_have_a_ring_of_their_own(tmp_path):
    """No emulated PMU raises an NMI, so this checks the rings, and that their merge keeps order."""
    result = guest.run("""
        for event in cycles cpu-clock; do
            parprof record -q --source bpf -e $event -o out/$event -- sh -ec "
                for i in 1 2 3 4 5 6 7 8; do situations work 30; done
                cat /proc/\\$PPID/fdinfo/* >out/$event.descriptors || :"
        done""", kernel="arm64", icount=True, workloads=["situations"])
    hardware, software = (ring_sizes(result.text(f"{event}.descriptors"))
                          for event in ("cycles", "cpu-clock"))
    assert min(hardware) == max(hardware) == max(software) > min(software)
    path = result.save("cycles", tmp_path)
    report = tool.report(path)
    assert not report["lost"]
    samples = [event for event in tool.script(path)
               if event["event"] == "cycles" and event["comm"] == "situations"]
    assert len({sample["pid"] for sample in samples}) == 8
    assert tool.time_under(tool.folded(path, "cpu"), "main", "worker") > 0.9 * 8 * 30e6
