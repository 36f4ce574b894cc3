# SPDX-License-Identifier: GPL-2.0-only
"""Builds perf.data files byte by byte, for the layouts that no perf here can write."""

import dataclasses
import struct
import subprocess

MS = 1_000_000
T0 = 1000 * MS

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE) = (1 << bit for bit in range(24))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD

INHERIT, EXCLUDE_USER, EXCLUDE_KERNEL, FREQ, ON_EXEC, SAMPLE_ID_ALL = (
    1 << bit for bit in (1, 4, 5, 10, 12, 18))
FORMAT_TIMES, FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 3, 4, 8, 16
BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 11, 1 << 17, 1 << 19
HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
KERNEL, USER, GUEST_KERNEL = 1, 2, 4
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
SUM_TIME = 2**64 - 2**32

(FEATURE_TRACING, FEATURE_BUILD_ID, FEATURE_ARCH, FEATURE_EVENTS, FEATURE_PMUS, FEATURE_STAT,
 FEATURE_DIRECTORY, FEATURE_COMPRESSED) = 1, 2, 6, 12, 16, 19, 24, 27


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def ints(*values):
    return struct.pack(f"<{len(values)}I", *(value % 2**32 for value in values))


def padded(data):
    return data + bytes(-len(data) % 8)


def string(text):
    return padded(text.encode() + b"\0")


def counted(text):
    return ints(len(string(text))) + string(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


@dataclasses.dataclass
class Event:
    name: str = "cpu-clock"
    type: int = SOFTWARE
    config: int = 0
    period: int = MS
    fields: int = USUAL
    read_format: int = 0
    flags: int = SAMPLE_ID_ALL | INHERIT
    branch_type: int = 0
    regs: int = 0
    id: int = 0

    def attr(self, size):
        head = ints(self.type, size) + words(self.config, self.period, self.fields,
                                             self.read_format, self.flags)
        rest = words(0, 0, 0, self.branch_type, self.regs, 0, self.regs)
        return (head + rest).ljust(size, b"\0")[:size]


def tracing_data(formats):
    """`formats` is {id: ("system:name", [(declaration, offset, size)])}."""
    def blob(text):
        return words(len(text)) + text.encode()

    data = b"\x17\x08\x44tracing0.6\0\0\x08" + ints(4096)
    data += b"header_page\0" + blob("page") + b"header_event\0" + blob("event")
    data += ints(0, len(formats))
    for number, (name, fields) in formats.items():
        system, event = name.split(":")
        lines = [f"\tfield:{what};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
                 for what, offset, size in [("unsigned short common_type", 0, 2), *fields]]
        data += system.encode() + b"\0" + ints(1)
        data += blob(f"name: {event}\nID: {number}\nformat:\n{''.join(lines)}\nprint fmt: \"\"\n")
    return padded(data + ints(0, 0) + words(0))


class File:
    """Times are milliseconds after T0; None is the time of what perf found in /proc."""

    def __init__(self, *events, names=True):
        self.events = list(events) or [Event()]
        for index, event in enumerate(self.events):
            event.id = 100 + index
        self.records = []
        self.features = {}
        self.names = names
        self.pids = {}

    def add(self, kind, body=b"", misc=0):
        self.records.append(record(kind, body, misc))

    def pid(self, tid):
        return self.pids.get(tid, tid)

    @staticmethod
    def ns(time):
        return 0 if time is None else T0 + round(time * MS)

    def side(self, kind, body, time, tid, cpu=0, misc=0):
        event = self.events[0]
        number = 0 if time is None else event.id
        parts = {TID: ints(self.pid(tid), tid), TIME: words(self.ns(time)), ID: words(number),
                 STREAM_ID: words(number), CPU: ints(cpu, 0), IDENTIFIER: words(number)}
        if event.flags & SAMPLE_ID_ALL:
            body += b"".join(part for bit, part in parts.items() if event.fields & bit)
        self.add(kind, body, misc)

    def comm(self, time, tid, name, pid=None, is_exec=False):
        self.pids[tid] = pid or self.pid(tid)
        self.side(3, ints(self.pid(tid), tid) + string(name), time, tid, misc=is_exec << 13)

    def mmap(self, time, pid, start, path, size=0x1000):
        self.side(1, ints(pid, pid) + words(start, size, 0) + string(path), time, pid, misc=USER)

    def mmap_file(self, time, pid, start, path):
        """The whole of a file that exists, with the inode that lets its names be trusted."""
        status = path.stat()
        body = ints(pid, pid) + words(start, status.st_size, 0, 0, status.st_ino, 0) + ints(5, 2)
        self.side(10, body + string(str(path)), time, pid, misc=USER)

    def _task(self, kind, time, tid, parent, cpu):
        body = ints(self.pid(tid), self.pid(parent), tid, parent) + words(self.ns(time))
        self.side(kind, body, time, parent, cpu)

    def fork(self, time, tid, parent, thread=False):
        self.pids[tid] = self.pid(parent) if thread else tid
        self._task(7, time, tid, parent, 0)

    def exit(self, time, tid, cpu=0):
        self._task(4, time, tid, tid, cpu)

    def switch(self, time, tid, how, cpu=0, cpu_wide=False):
        misc = {"in": 0, "out": 1 << 13, "preempted": 3 << 13}[how]
        self.side(14 + cpu_wide, ints(0, 0) * cpu_wide, time, tid, cpu, misc)

    def sample(self, time, tid, ip=0x1000, *, event=None, period=None, cpu=0, chain=(), counts=(),
               raw=b"", branches=(), stack=b"", cgroup=0, mode=USER, ns=None):
        event = event or self.events[0]
        raw += bytes(-(len(raw) + 4) % 8)
        regs = words(2, *range(bin(event.regs).count("1")))
        parts = {
            IDENTIFIER: words(event.id), IP: words(ip), TID: ints(self.pid(tid), tid),
            TIME: words(ns or self.ns(time)), ADDR: words(0xadd), ID: words(event.id),
            STREAM_ID: words(event.id), CPU: ints(cpu, 0),
            PERIOD: words(event.period if period is None else period),
            READ: self._counts(event, counts), CALLCHAIN: words(len(chain), *chain),
            RAW: ints(len(raw)) + raw, BRANCH_STACK: self._branches(event, branches),
            REGS_USER: regs, STACK_USER: words(len(stack)) + stack + words(8) * bool(stack),
            WEIGHT: words(1), DATA_SRC: words(2), TRANSACTION: words(3), REGS_INTR: regs,
            PHYS_ADDR: words(4), CGROUP: words(cgroup), DATA_PAGE_SIZE: words(4096),
            CODE_PAGE_SIZE: words(4096), AUX: words(8, 5)}
        self.add(9, b"".join(part for bit, part in parts.items() if event.fields & bit), mode)

    def _counts(self, event, counts):
        form = event.read_format
        times = words(7, 7) * bool(form & FORMAT_TIMES)
        lost = words(0) * bool(form & FORMAT_LOST)
        if not form & FORMAT_GROUP:
            return words(9) + times + words(event.id) * bool(form & FORMAT_ID) + lost
        return words(len(counts)) + times + b"".join(
            words(value, member.id) + lost for value, member in zip(counts, self.events))

    @staticmethod
    def _branches(event, branches):
        index = words(0) * bool(event.branch_type & BRANCH_HW_INDEX)
        counters = words(1) * len(branches) * bool(event.branch_type & BRANCH_COUNTERS)
        return (words(len(branches)) + index
                + b"".join(words(source, target, 0) for source, target in branches) + counters)

    def compress(self, kind, piece=97):
        """One zstd stream, cut into records of `kind` 81 or 83 with no regard for those inside."""
        stream = subprocess.run(["zstd", "-c"], input=b"".join(self.records), check=True,
                                capture_output=True).stdout
        pieces = [stream[at:at + piece] for at in range(0, len(stream), piece)]
        self.records = [record(kind, part if kind == 81 else words(len(part)) + padded(part))
                        for part in pieces]
        self.features[FEATURE_COMPRESSED] = ints(0, 1, 1, 1, 1 << 20)

    def _features(self, attr_size):
        features = dict(self.features)
        if self.names:
            features[FEATURE_EVENTS] = ints(len(self.events), attr_size) + b"".join(
                event.attr(attr_size) + ints(1) + counted(event.name) + words(event.id)
                for event in self.events)
        return dict(sorted(features.items()))

    def piped(self, attr_size=128):
        data = b"PERFILE2" + words(16)
        data += b"".join(record(64, e.attr(attr_size) + words(e.id)) for e in self.events)
        for number, body in self._features(attr_size).items():
            if number == FEATURE_TRACING:
                data += record(66, ints(len(body), 0)) + body
            else:
                data += record(80, words(number) + body)
        return data + b"".join(self.records)

    def bytes(self, attr_size=128, magic=b"PERFILE2"):
        features = self._features(attr_size)
        ids = words(*(event.id for event in self.events))
        attrs = b"".join(event.attr(attr_size) + words(104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data = b"".join(self.records)
        data_at = 104 + len(ids) + len(attrs)
        at, table = data_at + len(data) + 16 * len(features), b""
        for body in features.values():
            table += words(at, len(body))
            at += len(body)
        header = magic + words(104, attr_size + 16, 104 + len(ids), len(attrs), data_at, len(data),
                               0, 0, sum(1 << number for number in features), 0, 0, 0)
        return header + ids + attrs + data + table + b"".join(features.values())
