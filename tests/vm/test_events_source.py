# SPDX-License-Identifier: GPL-2.0-only
"""The events source as an ordinary user, and on targets that only a guest may give."""

import json

import pytest

from support import agreement, guest, tool

SOURCES = ("module", "bpf", "events")
RECORD = "parprof record --source events"
# Events counts the switch itself as waiting, and the kernel counts it as running. In real time an
# emulator takes half a millisecond over one, so these guests' clocks count instructions.
GUEST = {"workloads": ["medley", "situations"], "icount": True, "cpus": 2}


def as_user(name, arguments, setup=""):
    return f"""sysctl -qw kernel.perf_event_paranoid=2
        trap "cp /tmp/{name}.data out/ 2>/dev/null || :" EXIT
        {setup}
        as-user $LIMIT parprof record -o /tmp/{name}.data {arguments}"""


SCRIPTS = {
    "user": as_user("user", "-- medley 200"),
    "attach": as_user("attach", "--source events -p $a,$b -- sleep 1; kill $a $b", """
        (cd /tmp; exec as-user situations spin 600000) & a=$!
        as-user sleep 100 & b=$!
        until grep -q '(sleep) S' /proc/$b/stat && [ -e /tmp/ready ]; do sleep 0.05; done"""),
    "thread": as_user("thread", "--source events -t $a -- sleep 0.3; kill $a", """
        as-user sleep 100 & a=$!
        until grep -q '(sleep) S' /proc/$a/stat; do sleep 0.05; done"""),
    "not ours": as_user("none", "--source events -p 1 -- true"),
    "not all": as_user("none", "--source events -a -- true"),
    "paranoid": as_user("none", "-- true", "sysctl -qw kernel.perf_event_paranoid=3"),
    "memlock": as_user("memlock", "--source events -- medley 100", """
        sysctl -qw kernel.perf_event_mlock_kb=0
        LIMIT='prlimit --memlock=65536'"""),
    "no memory": as_user("none", "--source events -- true", "LIMIT='prlimit --memlock=0'"),
    "setuid": as_user("setuid", "--source events -- /tmp/sleep 0.2", """
        sysctl -qw kernel.perf_event_mlock_kb=516
        cp $(which busybox) /tmp/sleep
        chmod u+s /tmp/sleep"""),
    "cgroup": f"""cd /sys/fs/cgroup
        mkdir ours other
        sh -c 'echo $$ >other/cgroup.procs; cd; exec situations spin 600000' & spinner=$!
        sh -c 'echo $$ >ours/cgroup.procs; exec sleep 100' & sleeper=$!
        until grep -q '(sleep) S' /proc/$sleeper/stat; do sleep 0.05; done
        {RECORD} -o /work/out/cgroup.data -G ours -- sh -c "mkdir ours/child
            sh -c 'echo \\$\\$ >ours/child/cgroup.procs; exec medley 200'
            echo $sleeper >other/cgroup.procs; sleep 1.5"
        kill $spinner $sleeper""",
    "hotplug": f"""cpu=/sys/devices/system/cpu/cpu1/online
        echo 0 >$cpu
        {RECORD} -o out/offline.data -- sh -c "echo 1 >$cpu; taskset 2 medley 100" >out/offline.json
        {RECORD} -o out/system.data -a -- sh -c "
            echo 0 >$cpu; echo 1 >$cpu; sleep 0.6; taskset 2 medley 100" >out/system.json""",
    "throttled": f"""sysctl -qw kernel.perf_event_max_sample_rate=1000
        {RECORD} -o out/throttled.data -F 1000 -- sh -c '
            sysctl -qw kernel.perf_event_max_sample_rate=1; medley 100'""",
}


@pytest.fixture(scope="module")
def results():
    return guest.run_each(SCRIPTS, **GUEST)


@pytest.fixture
def recording(results, tmp_path):
    def fetch(script, name=None):
        assert results[script].status == 0, results[script].stderr
        return results[script].save(f"{name or script}.data", tmp_path)
    return fetch


def check_cpu_time(path, truth):
    """The workload's threads ran as long as their own clocks say, and each phase was sampled."""
    running = sum(thread["running_ns"] for thread in tool.report(path)["threads"]
                  if thread["comm"] == "medley")
    cpu = tool.folded(path, "cpu")
    assert running >= 0.95 * sum(truth["cpu"].values())
    assert all(tool.time_under(cpu, name) for name in truth["cpu"])


def test_the_three_sources_agree(tmp_path):
    script = agreement.script(SOURCES, ms=100, naps=50, hz=1999)
    result = guest.run(f"cd out\n{script}\nrm gate", **GUEST)
    agreement.check({source: result.save(f"{source}.data", tmp_path) for source in SOURCES},
                    result.json("truth.json"))


def test_an_ordinary_user_falls_back_to_events_and_is_told_what_is_missing(results, recording):
    path, truth = recording("user"), json.loads(results["user"].stdout)
    report = tool.report(path)
    assert (report["source"], report["complete"]) == ("events", True)
    assert any("stacks" in text and "wakers" in text for text in report["warnings"])
    assert report["parallelism"][0]["wall_ns"] >= 0.95 * truth["rest"]
    assert tool.time_under(tool.folded(path), "main", "serial")
    check_cpu_time(path, truth)


def test_attaching_finds_who_runs_and_who_sleeps(recording):
    report = tool.report(recording("attach"))
    threads = {thread["comm"]: thread for thread in report["threads"]}
    spinner = threads["situations"]
    assert threads["sleep"]["blocked_ns"] == report["elapsed_ns"]
    assert spinner["running_ns"] + spinner["runnable_ns"] == report["elapsed_ns"]
    assert {entry["level"] for entry in report["parallelism"] if entry["wall_ns"]} - {0} == {1}


def test_a_thread_that_never_runs_is_still_reported(recording):
    report = tool.report(recording("thread"))
    (thread,) = report["threads"]
    assert thread["blocked_ns"] == report["elapsed_ns"] >= 300_000_000


@pytest.mark.parametrize("script, remedy", [
    ("not ours", "as root"), ("not all", "CAP_PERFMON"), ("no memory", "ulimit -l"),
    ("paranoid", "sysctl kernel.perf_event_paranoid=2")])
def test_refusals_give_the_remedy(results, script, remedy):
    assert results[script].status == 125 and remedy in results[script].stderr


def test_buffers_shrink_with_a_notice(results, recording):
    assert "buffers shrink" in results["memlock"].stderr
    assert "buffers shrink" not in results["user"].stderr
    assert tool.time_under(tool.folded(recording("memlock")), "serial")


def test_a_program_that_the_kernel_hides_is_mentioned(recording):
    report = tool.report(recording("setuid"))
    assert any("Set-user-ID" in text for text in report["warnings"])
    assert report["elapsed_ns"] >= 200_000_000


def test_a_cgroup_has_its_new_children_and_not_its_siblings(results, recording):
    path = recording("cgroup")
    report = tool.report(path)
    threads = {thread["comm"]: thread for thread in report["threads"]}
    assert set(threads) == {"sleep", "medley"}
    assert threads["sleep"]["lifetime_ns"] < report["elapsed_ns"] - 500_000_000  # it left
    assert tool.time_under(tool.folded(path, "thread"), "sleep", "[wait:sleep]") == (
        threads["sleep"]["lifetime_ns"])
    check_cpu_time(path, json.loads(results["cgroup"].stdout))


@pytest.mark.parametrize("name", ["offline", "system"])
def test_a_cpu_that_returns_is_covered(results, recording, name):
    check_cpu_time(recording("hotplug", name), results["hotplug"].json(f"{name}.json"))


def test_throttling_is_counted_and_costs_no_time(results, recording):
    report = tool.report(recording("throttled"))
    assert any("throttl" in text for text in report["warnings"])
    assert sum(thread["running_ns"] for thread in report["threads"]) >= 0.95 * sum(
        json.loads(results["throttled"].stdout)["cpu"].values())
