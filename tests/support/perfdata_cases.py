# SPDX-License-Identifier: GPL-2.0-only
"""Small perf.data files with known answers, for the tests and as the fuzzer's seeds.

Each function lives in a library of its own name, so stacks can be told apart without symbols.
"""

from support import perfdata as pd
from support.perfdata import MS, Event, File

A, B, C = 0x1000, 0x2000, 0x3000
MAIN, WORKER = 50, 51


def started(*events, **options):
    file = File(*events, **options)
    file.comm(None, MAIN, "main")
    for address, name in ((A, "a"), (B, "b"), (C, "c")):
        file.mmap(None, MAIN, address, f"/none/{name}")
    return file


def weighted(*events, **options):
    """100 samples of weight 1 in a and one of weight 900 in b."""
    file = started(*events, **options)
    for index in range(100):
        file.sample(index, MAIN, A, period=1000, chain=[pd.CONTEXT_USER, A])
    file.sample(100, MAIN, B, period=900_000, chain=[pd.CONTEXT_USER, B])
    return file


def phases(*events, cpu_wide=False):
    """100 ms serial in a, 100 ms on two threads in b, 100 ms asleep; each CPU's records apart."""
    file = started(*events)
    file.comm(0, MAIN, "main", is_exec=True)
    for address, name in ((A, "a"), (B, "b"), (C, "c")):
        file.mmap(0, MAIN, address, f"/none/{name}")
    for time in range(1, 201):
        file.sample(time, MAIN, A if time <= 100 else B)
    file.pids[WORKER] = MAIN
    file.switch(100, WORKER, "in", 1, cpu_wide)
    for time in range(101, 201):
        file.sample(time, WORKER, B, cpu=1)
    file.exit(200, WORKER, 1)
    file.switch(200, -1, "out", 1, cpu_wide)
    file.fork(99.999, WORKER, MAIN, thread=True)
    file.switch(200, MAIN, "out", 0, cpu_wide)
    file.switch(300, MAIN, "in", 0, cpu_wide)
    file.exit(300, MAIN)
    return file


def siblings(pmu=77, names=("wall", "running", "parallelism")):
    """The same three phases, from the module's counters."""
    group = dict(fields=pd.USUAL | pd.READ, read_format=pd.FORMAT_GROUP | pd.FORMAT_ID)
    numbers = {"wall": 0, "running": 1, "parallelism": 2}
    file = started(Event(**group), *(Event(name, pmu, numbers[name], 0, **group) for name in names))
    file.features[pd.FEATURE_PMUS] = pd.ints(1, 77) + pd.counted("parprof")
    file.comm(0, MAIN, "main")
    file.fork(100, WORKER, MAIN, thread=True)
    for tid, times in ((MAIN, range(1, 201)), (WORKER, range(101, 201))):
        totals = dict.fromkeys(numbers, 0)
        for time in times:
            level = 1 if time <= 100 else 2
            for name, step in (("wall", MS // level), ("running", MS), ("parallelism", MS * level)):
                totals[name] += step
            file.sample(time, tid, A if level == 1 else B,
                        counts=[totals["running"], *(totals[name] for name in names)])
    file.exit(200, WORKER)
    file.exit(300, MAIN)
    return file


def off_cpu(switches, raw=True):
    """One sample: the worker waits 60 ms in a. Sums: main waits 3 x 10 ms in b and 20 ms in c."""
    event = Event("offcpu-time", config=10, period=1,
                  fields=pd.USUAL | (pd.RAW if raw else pd.CALLCHAIN))
    file = started(Event(), event)
    file.comm(None, WORKER, "worker", pid=MAIN)

    def wait(time, pair, ms, address, ns=None):
        chain = [pd.CONTEXT_USER, address]
        payload = pd.ints(*pair) + pd.words(ms * MS, len(chain), *chain, 0)
        file.sample(time, 0 if raw else pair[1], event=event, period=1 if raw else ms * MS,
                    chain=chain, raw=payload, ns=ns)

    file.sample(0, MAIN, A)
    if switches:
        for tid, start, end in [(WORKER, 1, 61), (MAIN, 1, 11), (MAIN, 12, 32), (MAIN, 33, 43),
                                (MAIN, 44, 54)]:
            file.switch(start, tid, "out", tid - MAIN)
            file.switch(end, tid, "in", tid - MAIN)
    wait(60.9999 if switches else 61, (WORKER, MAIN) if raw else (MAIN, WORKER), 60, A)
    file.sample(70, MAIN, A)
    wait(0, (MAIN, MAIN), 30, B, pd.SUM_TIME)
    wait(0, (MAIN, MAIN), 20, C, pd.SUM_TIME + 1)
    return file


def scheduler(names=False):
    """Main sleeps in b from 10 to 45 ms; the worker wakes it from c at 40, and gives way at 45."""
    layout = dict(type=pd.TRACEPOINT, period=1, fields=pd.USUAL | pd.RAW | pd.CALLCHAIN)
    switch = Event("sched:sched_switch", config=300, **layout)
    waking = Event("sched:sched_waking", config=301, **layout)
    file = started(switch, waking, names=names)
    file.comm(None, WORKER, "worker", pid=MAIN)
    file.features[pd.FEATURE_TRACING] = pd.tracing_data({
        300: (switch.name, [("char prev_comm[16]", 8, 16), ("pid_t prev_pid", 24, 4),
                            ("pid_t next_pid", 28, 4), ("long prev_state", 32, 8)]),
        301: (waking.name, [("pid_t pid", 8, 4)])})
    for time, prev, state, following in [(0, 0, 0, MAIN), (10, MAIN, 1, 0), (20, 0, 0, WORKER),
                                         (45, WORKER, 0x100, MAIN), (50, MAIN, 1, WORKER),
                                         (60, WORKER, 1, 0)]:
        file.sample(time, prev, B, event=switch, chain=[pd.CONTEXT_USER, B],
                    raw=bytes(24) + pd.ints(prev, following) + pd.words(state))
    file.sample(40, WORKER, C, event=waking, chain=[pd.CONTEXT_USER, C],
                raw=bytes(8) + pd.ints(MAIN))
    return file


def every_field():
    """One sample in a, called from b, with every field there is. The cgroup is nearly the last."""
    file = started(Event(fields=2**24 - 1, regs=0b11,
                         read_format=pd.FORMAT_TIMES | pd.FORMAT_ID | pd.FORMAT_LOST,
                         branch_type=pd.BRANCH_HW_INDEX | pd.BRANCH_COUNTERS))
    file.side(19, pd.words(42) + pd.string("/shop"), None, MAIN)
    file.sample(1, MAIN, A, chain=[pd.CONTEXT_USER, A, B + 1], raw=b"raw", stack=bytes(64),
                branches=[(1, 2), (3, 4)], cgroup=42)
    return file


def deferred():
    file = started(Event(fields=pd.USUAL | pd.CALLCHAIN))
    file.sample(1, MAIN, 2**63, mode=pd.KERNEL,
                chain=[pd.CONTEXT_KERNEL, 2**63, pd.CONTEXT_DEFERRED, 777])
    file.side(22, pd.words(777, 2, A, B + 1), 2, MAIN)
    return file


def branch_stack():
    file = started(Event(fields=pd.USUAL | pd.CALLCHAIN | pd.BRANCH_STACK,
                         branch_type=pd.BRANCH_CALL_STACK))
    file.sample(1, MAIN, A, chain=[pd.CONTEXT_USER, A], branches=[(B, A), (C, B)])
    return file
