# SPDX-License-Identifier: GPL-2.0-only
"""Which CPUs and users a recording reaches, and machines that allow less. CPU 3 is nohz_full."""

import pytest

from support import guest, tool

PRELUDE = """
file=out/{name}.data
record() {{ $under parprof record -q --call-graph none --source {source} -o $file "$@"; }}
"""
# `watch` runs on CPU 0. It prints the recorder's CPUs, any others that still have a sampling timer,
# and the functions that the recorder has CPU 3 call between two checkpoints. The flags are those of
# interrupts: CPU 3's timers run elsewhere, under the name of whichever task is there.
SETUP = """
mount -t tracefs none /sys/kernel/tracing || :
echo 'cpu == 3 && comm == "parprof" && !(common_flags & 0x18)' \\
    >/sys/kernel/tracing/events/csd/csd_queue_cpu/filter
echo 1 >/sys/kernel/tracing/events/csd/csd_queue_cpu/enable
mkdir /sys/fs/cgroup/quiet
cat >watch <<'END'
sampled() {
    awk '/^cpu:/ { cpu = $2 } /perf_swevent_hrtimer/ && cpu { print cpu }' /proc/timer_list
}
until [ -e $1 ]; do sleep 0.1; done
for tenth in $(seq ${2:-100}); do [ "$(sampled)" ] || break; sleep 0.1; done
: >/sys/kernel/tracing/trace
sleep 1
awk '/^Cpus_allowed_list/ { print $2 }' /proc/$PPID/status
sampled
grep -o 'func=[a-z_]*' /sys/kernel/tracing/trace | grep -v tlb || :
END"""
EACH = {
    "quiet": (("module",), "record -- taskset 1 sh watch $file"),
    "cgroup": (("bpf", "events"), """
        record -G quiet -- taskset 1 sh -c "echo 0 >/sys/fs/cgroup/quiet/cgroup.procs
            exec sh watch $file" """),
    "asked": (("bpf",), "record -C 3 -- taskset 1 sh watch $file 1"),
    "moves": (("module",), "record -- taskset 8 situations work 300"),
    "cpu": (("auto", "events"), """
        cp "$(command -v situations)" stranger
        record -C 1 -- taskset 1 sh -c 'taskset 4 ./stranger work 200 &
            taskset 2 situations work 200; wait
            taskset 2 sh -c "exec taskset 4 sleep 1"'"""),
    "user": (("module",), """
        as-user sleep 600 & own=$!
        until grep -q '(sleep) S' /proc/$own/stat; do sleep 0.05; done
        record -a -u 1000 -- sleep 0.1; kill $own; wait; echo $own"""),
    "system": (("events",), """
        record -a -- sh -c 'situations work 150 >/dev/null; echo $$ $PPID
            cat /proc/$PPID/task/$PPID/children'"""),
    "hybrid": (("bpf", "events"), """
        online=/sys/devices/system/cpu/cpu2/online
        echo 0 >$online; trap "echo 1 >$online" EXIT
        under="unowned_cpu 2"; record -a -- situations work 100"""),
    "slow": (("bpf",), """
        sysctl -qw kernel.perf_event_max_sample_rate=100
        record -- situations work 200
        record --strict-freq true || echo $?"""),
}
FULL = """
    mkdir small; mount -t tmpfs -o size=64k none small; cd small
    echo last >parprof.data; echo before >parprof.data.old; cat /dev/zero >filler || :
    for try in 1 2; do parprof record --source events true || echo $?; done
    cat parprof.data parprof.data.old; ls -A"""


@pytest.fixture(scope="module")
def results():
    scripts = {"setup": SETUP, "full": FULL}
    for name, (sources, script) in EACH.items():
        scripts |= {f"{name}-{source}": PRELUDE.format(source=source, name=f"{name}-{source}") +
                    script for source in sources}
    return guest.run_each(scripts, cpus=4, append="nohz_full=3",
                          workloads=["situations", "unowned_cpu"])


def each(name):
    return pytest.mark.parametrize("name", [f"{name}-{source}" for source in EACH[name][0]])


@pytest.fixture
def result(results, name):
    assert results[name].status == 0, results[name].stderr
    return results[name]


@pytest.fixture
def path(result, name, tmp_path):
    return result.save(f"{name}.data", tmp_path)


def samples(path, comm):
    return [event for event in tool.script(path)
            if event["event"] == "cpu-clock" and event["comm"] == comm]


@each("quiet")
def test_cpus_that_the_command_cannot_use_are_left_alone(results, result):
    assert results["setup"].status == 0, results["setup"].stderr
    assert result.stdout.splitlines() == ["0-2"]


@each("cgroup")
def test_a_cgroup_leaves_the_other_cpus_alone(result):
    assert result.stdout.splitlines() == ["0-2"]


@each("asked")
def test_an_isolated_cpu_that_was_asked_for_is_sampled(result):
    recorder, sampled, *calls = result.stdout.splitlines()
    assert (recorder, sampled) == ("0-2", "3") and calls


@each("moves")
def test_a_target_that_moves_to_the_isolated_cpu_is_measured(path):
    [thread] = [row for row in tool.report(path)["threads"] if row["comm"] == "situations"]
    assert thread["running_ns"] >= 300e6
    assert {event["cpu"] for event in samples(path, "situations")} == {3}
    assert tool.report(path)["wall_ns"] == pytest.approx(tool.report(path)["elapsed_ns"], rel=0.02)


@each("cpu")
def test_only_what_runs_on_the_chosen_cpu_counts(path):
    report = tool.report(path)
    assert report["target"] == "CPU 1"
    assert max(entry["level"] for entry in report["parallelism"]) == 1
    assert {event["cpu"] for event in samples(path, "situations")} == {1}
    assert not samples(path, "stranger")
    # It slept after it had moved on to CPU 2.
    assert not tool.time_under(tool.folded(path, "thread"), "sleep")


@each("user")
def test_the_processes_of_a_user(result, path):
    report = tool.report(path)
    assert report["target"] == "user 1000"
    assert [thread["pid"] for thread in report["threads"]] == [int(result.stdout)]


@each("system")
def test_the_recorder_is_no_part_of_the_system(result, path):
    report = tool.report(path)
    command, *family = map(int, result.stdout.split())
    assert len(family) == 3
    assert {thread["pid"] for thread in report["threads"]} & {*family} == {command}
    assert report["recorder_cpu_ns"] > 0
    assert report["cpu_ns"] == pytest.approx(
        sum(entry["level"] * entry["wall_ns"] for entry in report["parallelism"]), rel=0.001)


@each("hybrid")
def test_an_offline_cpu_that_no_pmu_owns(path):
    assert samples(path, "situations")


@each("slow")
def test_the_default_rate_gives_way_to_the_kernels(result, path):
    assert "taking 100 samples a second, not 499" in result.stderr
    assert {event["period"] for event in samples(path, "situations")} == {10_000_000}
    assert result.stdout.split()[-1] == "125" and "lower -F" in result.stderr


def test_a_full_disk_costs_no_earlier_file(results):
    assert results["full"].stdout.split() == ["125", "125", "last", "before", "filler",
                                              "parprof.data", "parprof.data.old"]
