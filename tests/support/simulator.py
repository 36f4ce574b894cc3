# SPDX-License-Identifier: GPL-2.0-only
"""Runs made-up programs with real semaphores on a round-robin scheduler. It knows no graph.

A thread is a generator of operations. `Machine.run()` gives the Schedule that a perfect recorder
would have seen, so a program can be recorded, changed, and run again.
"""

import dataclasses
from collections import deque

from support.synth import MS, US, Schedule

SLICE, CALL = 3 * MS, 5 * US
LIBC = "@/lib/libc.so.6"


@dataclasses.dataclass(eq=False)
class Semaphore:
    count: int = 0
    call: str = "sem_wait"
    waiters: deque = dataclasses.field(default_factory=deque)
    address: int = 0


class Task:
    def __init__(self, thread, entry, body):
        self.thread, self.entry, self.body = thread, entry, body
        self.ended = Semaphore(call="pthread_join")
        self.left, self.stack, self.result = CALL, entry, None
        self.wait, self.woken, self.until = None, thread.born, 0


class Machine:
    """`kept` gives the share of its time that each named step still takes."""

    def __init__(self, cpus, kept=None, **options):
        self.cpus, self.kept, self.plan = cpus, kept or {}, Schedule(cpus=cpus, **options)
        self.now = self.addresses = 0
        self.queue, self.running, self.sleeping = deque(), [], []

    def start(self, parent, entry, body):
        thread = self.plan.thread("program", parent and parent.thread, self.now, root=not parent)
        self.queue.append(Task(thread, entry, body))
        return self.queue[-1]

    def block(self, task, stack, **wait):
        self.running.remove(task)
        task.wait = dict(stack=f"{task.entry};{stack}", **wait)

    def wake(self, task, waker):
        task.wait["waker"], task.woken = waker, self.now
        self.queue.append(task)

    def up(self, task, semaphore):
        if semaphore.waiters:
            self.wake(semaphore.waiters.popleft(), task.thread)
        else:
            semaphore.count += 1

    def down(self, task, semaphore, place):
        if semaphore.count:
            semaphore.count -= 1
            return
        self.addresses += 64
        semaphore.address = semaphore.address or self.addresses
        semaphore.waiters.append(task)
        self.block(task, f"{place};{semaphore.call}{LIBC}", kind="lock", lock=semaphore.address)

    def perform(self, task):
        """Every operation is followed by a moment on the CPU."""
        try:
            operation, *arguments = task.body.send(task.result)
        except StopIteration:
            self.up(task, task.ended)
            self.running.remove(task)
            task.thread.exit()
            return
        task.left, task.stack, task.result = CALL, task.entry, None
        if operation == "start":
            task.result = self.start(task, *arguments)
        elif operation in ("up", "down"):
            getattr(self, operation)(task, *arguments)
        elif ns := int(arguments[1] * self.kept.get(arguments[0], 1)):
            if operation == "work":
                task.left, task.stack = ns, f"{task.entry};{arguments[0]}"
            else:
                self.block(task, arguments[0], kind="sleep")
                task.until = self.now + ns
                self.sleeping.append(task)

    def dispatch(self):
        for task in [each for each in self.running if each.until <= self.now]:
            task.until = self.now + SLICE
            if len(self.queue) > self.cpus - len(self.running):
                self.running.remove(task)
                task.wait, task.woken = None, self.now
                self.queue.append(task)
        while self.queue and len(self.running) < self.cpus:
            task = self.queue.popleft()
            if task.wait and task.woken > task.thread.now:
                task.thread.wait(task.woken - task.thread.now, runnable=self.now - task.woken,
                                 **task.wait)
            task.thread.queue(self.now - task.thread.now, task.stack)
            task.wait, task.until = None, self.now + SLICE
            self.running.append(task)

    def run(self, body):
        self.start(None, "main", body)
        self.dispatch()
        while self.running or self.sleeping:
            step = min([task.until - self.now for task in self.running + self.sleeping] +
                       [task.left for task in self.running])
            self.now += step
            for task in self.running:
                task.thread.run(step, task.stack)
                task.left -= step
            for task in [each for each in self.running if not each.left]:
                self.perform(task)
            for task in [each for each in self.sleeping if each.until <= self.now]:
                self.sleeping.remove(task)
                self.wake(task, "timer")
            self.dispatch()
        assert all(thread.exited for thread in self.plan.threads)
        return self.plan
