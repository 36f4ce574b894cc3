# SPDX-License-Identifier: GPL-2.0-only
"""Cgroups, the whole system, CPU hotplug and limits: what may only be tried in a guest."""

import json
import re
import shutil

import pytest

from support import guest, situations, tool

PRELUDE = """
root=/sys/fs/cgroup
record() {{ parprof record -q --source {source} -o out/{name}.data "$@"; }}
inside() {{ echo "sh -c 'echo 0 >$root/$1/cgroup.procs; exec $2'"; }}
usage() {{ sed -n 's/^usage_usec //p' $root/$1/cpu.stat; }}
"""
FIO = ("fio --name=job --filename=/dev/vda --ioengine=libaio --direct=1 --rw=randread --iodepth=4"
       " --numjobs=4 --io_size=6m --output=/dev/null")
SCRIPTS = {
    "family": """
        mkdir $root/app $root/other; cp "$(command -v situations)" stranger
        record -G app -- sh -ec "mkdir $root/app/child
            $(inside app/child 'situations work 300') & $(inside other './stranger work 300'); wait"
        usage app""",
    "moved": """
        mkdir $root/visited; rm -f ready; situations spin 600000 & pid=$!
        until [ -e ready ]; do sleep 0.05; done
        record -G $root/visited -- sh -ec "sleep 0.1; echo $pid >$root/visited/cgroup.procs
            sleep 1; echo $pid >$root/cgroup.procs; sleep 0.2"
        kill $pid; usage visited""",
    "empty": "mkdir -p $root/a/b/empty; record -G empty -- sleep 0.1",
    "system": """
        mkdir $root/pair; rm -f ready; situations flip & pid=$!
        until [ -e ready ]; do sleep 0.05; done
        record -a -- sh -ec "$(inside pair 'phases 200 2')"; kill $pid""",
    "hotplug": """
        online=/sys/devices/system/cpu/cpu3/online; echo 0 >$online
        record -- sh -ec "sleep 0.2; echo 1 >$online; sleep 0.2; echo 0 >$online; sleep 0.2
            echo 1 >$online; sleep 0.2; taskset 8 situations work 300" """,
    "counts": """
        mkdir $root/counted; rm -f ready
        parprof stat --source $source --json -G counted -- sh -ec "$(inside counted 'phases 200 2')"
        usage counted
        eval "exec $(inside counted 'situations spin 600000')" & pid=$!
        until [ -e ready ]; do sleep 0.05; done
        parprof top --source $source --json -G counted -G other -n 2 -d 100ms; kill $pid
        parprof stat --source $source --json -a -- sleep 0.2""",
}
FIO_RUNS = {f"fio{run}": f"""mkdir $root/fio{run}
    record -G fio{run} -- sh -ec "$(inside fio{run} '{FIO}')"; usage fio{run}"""
            for run in range(5)}
ONCE = {
    "throttled": """
        mkdir $root/capped; echo '20000 100000' >$root/capped/cpu.max
        record -G capped -- sh -ec "$(inside capped 'situations work 100')" """,
    "full": """
        mkdir small; mount -t tmpfs -o size=16k none small
        parprof record -o small/data -- sh -c 'situations naps 1500; : >finished' || echo $?
        test -e finished; cp small/data out/full.data""",
    "idle": "parprof record -q -a -o /dev/null true; parprof status --json; rmmod parprof",
}


# The source, the scripts and the hardware. Time counts instructions, whatever the host's load.
GUESTS = {
    "module": ("module", {**SCRIPTS, **ONCE}, {"kernel": "6.12", "cpus": 4}),
    "bpf": ("bpf", SCRIPTS, {"kernel": "6.1", "cpus": 4}),
    "disk": ("module", FIO_RUNS, {"disk": 64, "add": [shutil.which("fio")]}),
}


class Outcomes(dict):
    def __init__(self, directory):
        self.directory = directory

    def __missing__(self, key):
        source, scripts, options = GUESTS[key]
        self[key] = {}  # a guest that fails is not started again
        self[key] = guest.run_each(
            {name: f"source={source}" + PRELUDE.format(source=source, name=name) + script
             for name, script in scripts.items()},
            icount=True, workloads=situations.WORKLOADS, **options)
        return self[key]

    def output(self, source, name):
        result = self[source][name]
        assert result.status == 0, result.stderr
        return result.stdout.splitlines()

    def take(self, source, name):
        self.output(source, name)
        return situations.Take(self[source][name].save(f"{name}.data", self.directory), [], 3)

    def check_usage(self, source, name):
        take = self.take(source, name)
        take.check_sums(ever_empty=True)
        usage = int(self.output(source, name)[-1]) * 1000
        assert take.report["cpu_ns"] == pytest.approx(usage, rel=0.02)
        return take


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    return Outcomes(tmp_path_factory.mktemp("targets"))


both = pytest.mark.parametrize("source", ["module", "bpf"])


@both
def test_a_new_child_cgroup_counts_and_a_sibling_does_not(outcomes, source):
    take = outcomes.check_usage(source, "family")
    assert take.thread(comm="situations")["cgroup"] == "/app/child"
    assert b"stranger" not in tool.contents(take.path)


@both
def test_a_running_thread_moves_in_and_out(outcomes, source):
    take = outcomes.check_usage(source, "moved")
    assert take.thread(comm="situations")["lifetime_ns"] < take.elapsed - 250e6


@both
def test_nothing_matched(outcomes, source):
    take = outcomes.take(source, "empty")
    assert take.report["target"] == "/a/b/empty" and not take.report["threads"]
    assert any("Nothing matched" in warning for warning in take.report["warnings"])


@both
def test_the_system_and_its_parts(outcomes, source):
    take = outcomes.take(source, "system")
    take.check_sums()
    stacks = tool.folded(take.path, "thread")
    assert tool.time_under(stacks, "always_blocked") == take.share(take.elapsed)
    assert take.thread(comm="kthreadd")["lifetime_ns"] == take.share(take.elapsed)
    assert not any(thread["comm"].startswith("swapper") for thread in take.report["threads"])
    assert re.search(r"phases", tool.run("report", "-i", take.path, "--stdio").stdout)
    assert take.report["groups"]


@both
def test_a_cpu_that_comes_online_is_covered(outcomes, source):
    take = outcomes.take(source, "hotplug")
    take.check_sums()
    thread = take.thread(comm="situations")
    samples = [event for event in tool.script(take.path) if event["event"] == "cpu-clock"
               and event["tid"] == thread["tid"] and event["cpu"] == 3]
    assert len(samples) > 50
    assert tool.time_under(tool.folded(take.path), "worker") > 285e6


@both
def test_stat_and_top(outcomes, source):
    truth, counts, usage, _, update, system = map(json.loads, outcomes.output(source, "counts"))
    assert counts["source"] == update["source"] == source
    assert counts["cpu_ns"] == pytest.approx(usage * 1000, rel=0.02)
    assert counts["stall_ns"] >= 199e6 and truth["sleep"] >= 200e6
    assert 0 < counts["cgroup_switches"] <= counts["context_switches"]
    machine, counted, other = update["targets"]
    assert machine["mean_parallelism"] >= counted["mean_parallelism"] * 0.98 > 0.5
    assert counted["mean_parallelism"] <= 1.01 and other["cpu_ns"] == 0
    assert system["context_switches"] > 0 and system["elapsed_ns"] > 200e6


@pytest.mark.parametrize("run", range(5))
def test_fio_agrees_with_its_cgroup(outcomes, run):
    take = outcomes.check_usage("disk", f"fio{run}")
    assert len([thread for thread in take.report["threads"] if thread["comm"] == "fio"]) >= 5
    assert tool.time_under(tool.folded(take.path, "thread"), "fio", "[wait:io]")


def test_cgroup_throttling_is_reported(outcomes):
    warnings = outcomes.take("module", "throttled").report["warnings"]
    assert any("cpu.max" in warning for warning in warnings)


def test_a_full_disk(outcomes):
    assert outcomes.output("module", "full")[-1] == "125"
    assert "No space left" in outcomes["module"]["full"].stderr
    assert not outcomes.take("module", "full").report["complete"]


def test_nothing_holds_the_module_afterwards(outcomes):
    assert json.loads(outcomes.output("module", "idle")[0])["auto"] == "module"
