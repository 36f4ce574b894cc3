# SPDX-License-Identifier: GPL-2.0-only
"""Synthetic recordings that the tests of the pictures and exports share."""

from support import synth
from support.synth import MS, T0, Schedule

# Each name, and how every output must spell it.
NAMES = {
    "vector<int>&": "vector<int>&",
    "</script><script>document.title='x'</script>": "</script><script>document.title='x'</script>",
    "<!--<script>]]>": "<!--<script>]]>",
    "a;b \"c\" 'd' \\ %s%n": "a;b \"c\" 'd' \\ %s%n",
    "two\nlines": "two\\x0alines",
    "\x1b[31mred\x1b]0;x\x07": "\\x1b[31mred\\x1b]0;x\\x07",
    "cut \udce6\udc97": "cut \\xe6\\x97",
    "日本語 naïve": "日本語 naïve",
}
COMM, SHOWN_COMM = "<b>&\x1b[2J\udcc3", "<b>&\\x1b[2J\\xc3"


def build(path):
    """
    One second: 200 ms of parsing, 400 ms on four workers, 300 ms of waiting for the disk, and
    100 ms of linking. A logger is parked throughout.
    """
    plan = Schedule(realtime=1_700_000_000 * synth.SEC)
    main = plan.thread("main", root=True, cgroup="/ci")
    logger = plan.thread("logger", parent=main)
    main.run(150 * MS, "main;parse", code_page_size=4096, tier=0)
    main.run(50 * MS, "main;parse;read_[k]", code_page_size=2 << 20, tier=None)
    workers = [plan.thread("worker", parent=main).run(400 * MS, "start;compile@/lib/libcc.so")
               for _ in range(4)]
    main.wait_for(workers[-1], "main;join", waker_stack="start;leave")
    main.wait(280 * MS, "main;flush", "io", "interrupt", runnable=20 * MS)
    main.run(100 * MS, "main;link").exit()
    logger.wait(1000 * MS, "start;listen", "poll")
    for worker in workers:
        worker.exit()
    return plan.write(path)


def unequal_weights(path):
    """100 samples of 1 ms, and one of 900 ms."""
    plan = Schedule()
    plan.thread("main", root=True).run(100 * MS, "main;light").run(900 * MS, "main;heavy").exit()
    return plan.write(path, chunk_ns=2 * synth.SEC, keep=lambda record, time, _: (
        record != synth.SAMPLE or not 100 * MS < time < 1000 * MS))


def hostile_names(path):
    plan = Schedule()
    plan.start["target"] = " ".join(NAMES)
    thread = plan.thread(COMM, root=True)
    for name in NAMES:
        thread.run(10 * MS, ["main", f"{name}@/lib/{COMM}"])
    thread.exit()
    return plan.write(path)


def rough(path):
    """Short and long waits, threads that come, migrate and go, and a chunk that is lost."""
    def migrate(record, time, fields):
        fields["cpu"] = time // MS % 4
        return True

    plan = Schedule(threshold=MS)
    main = plan.thread("main", root=True)
    for round_ in range(12):
        child = plan.thread("child", parent=main, fork=round_ % 2)
        for step in range(9):
            child.run(700_001 + step * 300_007, f"start;step{step % 4}")
            child.wait(step * 230_003, "start;pause", synth.CLASSES[step % 8], runnable=70_001)
        child.run(MS, "start;last")
        main.run(3_333_333, "main;spawn").wait_for(child, "main;reap", "child")
        child.exit(killed=round_ % 3 == 0)
    main.run(MS, "main;end").exit()
    writer = plan.encode(chunk_ns=60 * MS, keep=migrate, lost=7)
    writer.chunks[2] = writer.chunks[2][:-1]
    return writer.write(path)


def without_switches(path):
    plan = Schedule(features=0)
    plan.thread("main", root=True).run(30 * MS, "main;a").run(10 * MS, "main;b").exit()
    return plan.write(path)


def crowd(path):
    """
    1,000 threads and a million samples in 2 s. Half of them run for 10 ms while the others wait.
    Records hold differences, so the bytes of one such round can be repeated.
    """
    writer, rounds = synth.Writer(cpus=500), 100

    def put_round(thread, number):
        waits_first = thread % 2
        ran, waited = number * 10 * MS, (number + waits_first) * 10 * MS

        def put(record, **fields):
            writer.put(record, T0 + ran + waited, thread, clocks=(ran, 0, waited, ran // 500, 0),
                       **fields)

        if waits_first:
            put(synth.WAIT, stack="start;rest", blocked=10 * MS, kind=1, waker_kind=2)
        for step in range(10):
            ran += MS
            put(synth.SAMPLE, stack=f"start;task{thread % 50};step{step}", level=500)
        if not waits_first:
            waited += 10 * MS
            put(synth.WAIT, stack="start;rest", blocked=10 * MS, kind=1, waker_kind=2)

    for thread in range(1, 1001):
        writer.put(synth.THREAD, T0, thread, process=1, pid=1, tid=thread, comm=f"t{thread}")
        put_round(thread, 0)
        mark = len(writer.payload)
        put_round(thread, 1)
        writer.payload += writer.payload[mark:] * (rounds - 2)
        writer.threads.clear()
        writer.flush()
    writer.put(synth.LEVELS, T0 + rounds * 20 * MS, since=T0, levels={500: rounds * 20 * MS})
    writer.put(synth.END, T0 + rounds * 20 * MS)
    return writer.write(path)
