# SPDX-License-Identifier: GPL-2.0-only
"""Synthetic recordings, written from docs/format.md and not with the tool's own writer.

`Schedule` says what each thread does when, and plays the part of a perfect recorder:

    plan = Schedule()
    main = plan.thread("main", root=True)
    main.run(100 * MS, "main;parse")
    worker = plan.thread("worker", parent=main).run(50 * MS, "start;compute")
    main.wait_for(worker, "main;join").exit()
    worker.exit()
    plan.write(path)

A stack is "root;...;leaf", or a list of names. A name that ends in "_[k]" is the kernel's, and
"name@dso" gives the file. `Writer` takes single records, for files that no recorder would write.
"""

import bisect
import struct
import zlib
from collections import Counter, namedtuple

US, MS, SEC = 10**3, 10**6, 10**9
T0 = 1000 * SEC
START, THREAD, SAMPLE, WAIT, STATE, EXIT, LEVELS, CHECKPOINT, NOTE, END = range(1, 11)
LOG = 12
SWITCHES, WAIT_STACKS, WAKE_TIMES, WAKERS, KERNEL_SAMPLES = 1, 2, 4, 8, 16
ALL_FEATURES = 31
CLASSES = ["other", "sleep", "lock", "io", "pipe", "net", "child", "poll", "cpu"]
WAKER_KINDS = ["unknown", "thread", "timer", "interrupt", "outside"]
TARGETS = ["command", "processes", "threads", "cgroup", "system"]
HEADER = b"PARPROF\n" + struct.pack("<II", 1, 0)

FIELDS = {
    START: "source:text event:text target:text kernel:text call_graph:text target_kind features "
           "cpus period realtime safe_target:text",
    THREAD: "change flags parent process pid tid born:past comm:text cgroup:text",
    SAMPLE: "clocks:clocks stack:stack event:string period stall:stall cpu level flags "
            "values:values",
    WAIT: "clocks:clocks stack:stack blocked runnable stall:stall stall_blocked stall_runnable "
          "lock cpu kind flags waker_kind waker waker_name:string waker_stack:stack "
          "blocked_weight blocked_carry runnable_weight runnable_carry",
    STATE: "clocks:clocks stack:stack blocked runnable stall:stall stall_blocked stall_runnable "
           "lock state kind",
    EXIT: "clocks:clocks stall:stall flags",
    LEVELS: "since:past levels:levels",
    CHECKPOINT: "switches lost throttles enabled active cgroup_throttled threshold recorder_cpu",
    NOTE: "text:text",
    END: "flags",
    LOG: "waits:log",
}
FIELDS = {kind: [field.partition(":")[::2] for field in text.split()]
          for kind, text in FIELDS.items()}


def number(value):
    value %= 2**64
    out = bytearray()
    while value > 0x7f:
        out.append(value & 0x7f | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def signed(value):
    value = (value + 2**63) % 2**64 - 2**63
    return number(2 * value if value >= 0 else -2 * value - 1)


def text(value):
    data = value if isinstance(value, bytes) else value.encode("utf-8", "surrogateescape")
    return number(len(data)) + data


def entry(kind, body):
    return number(kind) + number(len(body)) + body


def chunk(payload, sequence, epoch=0, codec=0, size=None):
    head = b"\x89ppchunk" + struct.pack("<BBHIIIII", 1, codec, 1, sequence, epoch, len(payload),
                                        len(payload) if size is None else size,
                                        zlib.crc32(payload))
    return head + struct.pack("<I", zlib.crc32(head)) + payload


class Writer:
    """Encodes records. Each chunk is an epoch of its own, so damage reaches no other."""

    def __init__(self, time=T0, **start):
        self.start = dict(source="synthetic", event="cpu-clock", target="plan", kernel="0",
                          call_graph="dwarf", features=ALL_FEATURES, cpus=4, period=MS) | start
        self.start_time = time
        self.chunks = []
        self.threads = {}
        self.begin()

    def begin(self):
        self.payload = bytearray()
        self.ids = {"string": {}, "frame": {}, "stack": {}}
        self.time = self.stall = 0
        self.clocks = {}
        self.put(START, self.start_time, **self.start)
        for thread, (time, fields) in list(self.threads.items()):
            self.put(THREAD, time, thread, **fields | {"change": 5})

    def flush(self):
        self.chunks.append(chunk(bytes(self.payload), len(self.chunks), len(self.chunks)))
        self.begin()

    def define(self, table, key, kind, body):
        ids = self.ids[table]
        if key not in ids:
            rest = body()
            ids[key] = len(ids) + 1
            self.payload += entry(kind, number(ids[key]) + rest)
        return number(ids[key])

    def string(self, value):
        return self.define("string", value, 64, lambda: text(value)) if value else b"\0"

    def frame(self, name):
        def body():
            sym, _, dso = name.removesuffix("_[k]").removesuffix("_[i]").partition("@")
            flags = name.endswith("_[k]") | name.endswith("_[i]") << 1 | (sym == "[truncated]") << 2
            dso = dso or ("[kernel.kallsyms]" if flags & 1 else "/bin/program")
            return (self.string(sym) + self.string(dso) + self.string("00ff") +
                    number(zlib.crc32(text(sym)) << 4) + number(4) + number(flags))
        return self.define("frame", name, 65, body)

    def stack(self, names):
        found = b"\0"
        for name in names.split(";") if names and isinstance(names, str) else names or ():
            found = self.define("stack", (found, name), 66,
                                lambda: found + number(1) + self.frame(name))
        return found

    def field(self, form, value, time, thread):
        if form == "text":
            return text(value or "")
        if form in ("string", "stack"):
            return getattr(self, form)(value)
        if form == "past":
            return signed(0 if value is None else time - value)
        if form == "stall":
            before, self.stall = self.stall, value or 0
            return signed(self.stall - before)
        if form == "clocks":
            before, self.clocks[thread] = self.clocks.get(thread, (0,) * 5), value or (0,) * 5
            return b"".join(signed(a - b) for a, b in zip(self.clocks[thread], before))
        if form == "values":
            return number(len(value or {})) + b"".join(
                self.string(name) + number(each is not None) + number(each or 0)
                for name, each in (value or {}).items())
        if form == "levels":
            return number(len(value or {})) + b"".join(
                number(level) + number(ns) for level, ns in (value or {}).items())
        if form == "log":
            ends = [time] + [wait[0] for wait in value]
            return number(len(value)) + b"".join(
                signed(end - before) + b"".join(map(number, rest if rest[1] else rest[:3]))
                for before, (end, *rest) in zip(ends, value))
        return number(value or 0)

    def put(self, record, time, thread=0, **fields):
        """Clocks are (running, runnable, blocked, wall, lost)."""
        if record == THREAD:
            self.threads[thread] = time, fields
        body = signed(time - self.time) + number(thread) + b"".join(
            self.field(form, fields.get(name), time, thread) for name, form in FIELDS[record])
        self.time = time
        self.payload += entry(record, body)

    def write(self, path):
        self.flush()
        path.write_bytes(HEADER + b"".join(self.chunks))
        return path


Run = namedtuple("Run", "t0 t1 stack values")
Wait = namedtuple("Wait", "t0 t1 stack woken kind waker waker_stack lock")


class Thread:
    """Each call appends to the thread's life, from `now`."""

    def __init__(self, ident, name, at, parent, process, root, cgroup):
        self.id, self.name, self.parent, self.root = ident, name, parent, root
        self.process, self.cgroup = process or ident, cgroup
        self.tid, self.pid = 100 + ident, 100 + self.process
        self.born = self.now = at
        self.steps = []
        self.exited = self.killed = False

    def add(self, step):
        if step.t1 > step.t0:
            self.steps.append(step)
            self.now = step.t1
        return self

    def run(self, ns, stack, **values):
        return self.add(Run(self.now, self.now + ns, stack, values))

    def wait(self, ns, stack, kind="sleep", waker="timer", waker_stack=None, lock=0, runnable=0):
        """`waker` is a thread, "timer", "interrupt", "unknown", or an outside process's name."""
        return self.add(Wait(self.now, self.now + ns + runnable, stack, self.now + ns, kind, waker,
                             waker_stack, lock))

    def wait_for(self, other, stack, kind="lock", **more):
        """Blocks until `other` has done all that it has been given so far."""
        if other.now <= self.now:
            return self
        return self.wait(other.now - self.now, stack, kind, other, **more)

    def queue(self, ns, stack):
        return self.wait(0, stack, "cpu", "unknown", runnable=ns)

    def exit(self, killed=False):
        self.exited, self.killed = True, killed
        return self


class Schedule:
    """
    Times count from the start of the recording. Waits under `threshold` are only sampled,
    and with `logged` all are in the log too.
    """

    def __init__(self, period=MS, threshold=0, quantum=MS, target="command", logged=False,
                 **start):
        self.period, self.threshold, self.quantum, self.logged = period, threshold, quantum, logged
        self.start = dict(period=period, target_kind=TARGETS.index(target)) | start
        self.features = start.get("features", ALL_FEATURES)
        self.threads = []

    def thread(self, name, parent=None, at=None, root=False, fork=False, cgroup="/"):
        """A thread in `parent`'s process, or with `fork` a process of its own."""
        at = (parent.now if parent else 0) if at is None else at
        process = parent.process if parent and not fork else None
        self.threads.append(Thread(len(self.threads) + 1, name, at, parent, process, root, cgroup))
        return self.threads[-1]

    @property
    def end(self):
        return max((thread.now for thread in self.threads), default=0)

    def integrate(self):
        changes = Counter({0: 0})
        for thread in self.threads:
            for step in thread.steps:
                if isinstance(step, Run):
                    changes[step.t0] += 1
                    changes[step.t1] -= 1
        self.times, self.points = sorted(changes), []
        level = share = stall = before = 0
        for time in self.times:
            share += (time - before) // level if level else 0
            stall += 0 if level else time - before
            level, before = level + changes[time], time
            self.points.append((level, share, stall))

    def at(self, time):
        """Returns the level, the integral of dt/N, and the stall clock."""
        index = bisect.bisect_right(self.times, time) - 1
        level, share, stall = self.points[index]
        more = time - self.times[index]
        return (level, share + more // level, stall) if level else (0, share, stall + more)

    def wait_fields(self, step, time, clocks):
        """The wait `step` as it is at `time`, and the thread's clocks then."""
        woken = min(step.woken, time) if self.features & WAKE_TIMES or step.kind == "cpu" else time
        running, runnable, blocked, wall, lost = clocks
        stalls = [self.at(each)[2] for each in (step.t0, woken, time)]
        fields = dict(blocked=woken - step.t0, runnable=time - woken, stall=stalls[2],
                      stall_blocked=stalls[1] - stalls[0], stall_runnable=stalls[2] - stalls[1])
        fields["clocks"] = running, runnable + time - woken, blocked + woken - step.t0, wall, lost
        if self.features & WAIT_STACKS or step.kind == "cpu":
            fields["kind"] = CLASSES.index(step.kind)
        if self.features & WAIT_STACKS:
            fields.update(stack=step.stack, lock=step.lock)
        return fields

    def waker_fields(self, step):
        if not self.features & WAKERS:
            return {}
        if isinstance(step.waker, Thread):
            return dict(waker_kind=1, waker=step.waker.id, waker_stack=step.waker_stack)
        if step.waker in WAKER_KINDS:
            return dict(waker_kind=WAKER_KINDS.index(step.waker))
        return dict(waker_kind=4, waker_name=step.waker)

    def run_fields(self, step, time, clocks):
        running, runnable, blocked, wall, lost = clocks
        wall += self.at(time)[1] - self.at(step.t0)[1]
        return dict(clocks=(running + time - step.t0, runnable, blocked, wall, lost),
                    stall=self.at(time)[2])

    def records_of(self, thread, checkpoints):
        yield thread.born, THREAD, dict(
            change=1, flags=2 * thread.root, parent=thread.parent.id if thread.parent else 0,
            process=thread.process, pid=thread.pid, tid=thread.tid, comm=thread.name,
            cgroup=thread.cgroup)
        clocks, carry = (0,) * 5, {"blocked": 0, "runnable": 0}
        for step in thread.steps:
            inside = checkpoints[bisect.bisect_right(checkpoints, step.t0):
                                 bisect.bisect_right(checkpoints, step.t1)]
            if isinstance(step, Run):
                first = step.t0 + self.period - clocks[0] % self.period
                for time in range(first, step.t1 + 1, self.period):
                    yield time, SAMPLE, self.run_fields(step, time, clocks) | dict(
                        stack=step.stack, period=self.period, values=step.values,
                        level=self.at(time - 1)[0] if self.features & SWITCHES else 0)
                for time in inside:
                    yield time, STATE, self.run_fields(step, time, clocks)
                clocks = self.run_fields(step, step.t1, clocks)["clocks"]
                continue
            for time in inside[:1]:
                fields = self.wait_fields(step, time, clocks)
                if time < step.t1 and self.features & SWITCHES:
                    yield time, STATE, fields | dict(state=1 if fields["runnable"] else 2)
            fields = self.wait_fields(step, step.t1, clocks) | self.waker_fields(step)
            clocks = fields["clocks"]
            if self.logged:
                yield step.t1, LOG, dict(waits=[(
                    T0 + step.t1, fields["runnable"], fields["blocked"], thread.id,
                    fields.get("waker", 0), zlib.crc32(repr(step.stack).encode()), step.lock)])
            if step is thread.steps[-1] and not thread.exited:
                fields = self.wait_fields(step, step.t1, (0,) * 5) | dict(flags=2, clocks=clocks)
            elif step.t1 - step.t0 < self.threshold:
                for part in carry:
                    quanta, carry[part] = divmod(carry[part] + fields[part], self.quantum)
                    fields.update({f"{part}_weight": quanta * self.quantum,
                                   f"{part}_carry": carry[part], "flags": 1})
                if not fields["blocked_weight"] and not fields["runnable_weight"]:
                    continue
            if self.features & SWITCHES:
                yield step.t1, WAIT, fields
        last = dict(clocks=clocks, stall=self.at(thread.now)[2], flags=int(thread.killed))
        yield thread.now, EXIT if thread.exited else STATE, last

    def level_records(self, end):
        for since in range(0, end, 10 * MS):
            until, levels = min(since + 10 * MS, end), Counter()
            edges = self.times[bisect.bisect_right(self.times, since):
                               bisect.bisect_left(self.times, until)]
            for begin, finish in zip([since, *edges], [*edges, until]):
                levels[self.at(begin)[0]] += finish - begin
            yield until, 0, LEVELS, dict(since=T0 + since, levels=levels)

    def encode(self, end=None, chunk_ns=SEC, keep=lambda record, time, fields: True, without=(),
               end_flags=0, **totals):
        """
        Returns a Writer with the whole recording in it. `totals` go into each checkpoint. The
        threads in `without` count in the levels, and have no records.
        """
        end = self.end if end is None else end
        self.integrate()
        checkpoints = list(range(chunk_ns, end, chunk_ns))
        records = [(time, thread.id, record, fields) for thread in self.threads
                   if thread not in without
                   for time, record, fields in self.records_of(thread, checkpoints)]
        if self.features & SWITCHES:
            records += self.level_records(end)
        totals.setdefault("switches", sum(isinstance(step, Wait) for thread in self.threads
                                          for step in thread.steps))
        records += [(time, 0, CHECKPOINT, totals | dict(threshold=self.threshold))
                    for time in [*checkpoints, end]]
        writer = Writer(**self.start)
        for time, thread, record, fields in sorted(records, key=lambda each: each[0]):
            if keep(record, time, fields):
                writer.put(record, T0 + time, thread, **fields)
            if record == CHECKPOINT and time < end:
                writer.flush()
        writer.put(END, T0 + end, flags=end_flags)
        return writer

    def write(self, path, **options):
        return self.encode(**options).write(path)
