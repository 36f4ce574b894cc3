# SPDX-License-Identifier: GPL-2.0-only
"""Random programs in whole milliseconds, and their profile by docs/attribution.md.

The profile comes from visiting every millisecond, with no clocks, samples or slices. A program can
be written as a recording, or as a perf.data file, from which the tool must rebuild the clocks too.
"""

import dataclasses
import itertools
from collections import Counter, namedtuple

from support import perfdata as pd
from support.synth import MS, Schedule

# A wait for another thread is this long and begins by ten times this, so that none is "brief".
LEAST_WAIT = 10
HARDIRQ = 8
RUNNABLE, SLEEPING, DEAD = 0, 1, 16

# A wait is blocked until `woken` and then runnable. A run has no `kind`.
Step = namedtuple("Step", "t0 woken t1 stack kind waker")


@dataclasses.dataclass(eq=False)
class Task:
    index: int
    comm: str
    parent: "Task"
    born: int
    steps: list = dataclasses.field(default_factory=list)
    blocked_since: int = None
    exited: bool = False

    @property
    def now(self):
        return self.steps[-1].t1 if self.steps else self.born

    def step_at(self, time):
        return next((step for step in self.steps if step.t0 <= time < step.t1), None)

    def runs_at(self, time):
        return (step := self.step_at(time)) and not step.kind


def random_program(rng):
    """Returns the threads of one process. Only a thread that has just run forks or wakes."""
    def run(task):
        stack = ("main", *rng.choices(["f", "g", "h"], k=rng.randrange(1, 4)))
        task.steps.append(Step(task.now, None, task.now + rng.randrange(1, 7), stack, None, None))

    def wait(task, woken, runnable, kind, waker=None):
        # Each has a stack of its own, so no thread seems to be polling.
        stack = ("main", rng.choice("fg"), f"w{task.index}at{task.now}")
        task.steps.append(Step(task.now, woken, woken + runnable, stack, kind, waker))
        task.blocked_since = None
        run(task)

    tasks = [Task(0, "main", None, 0)]
    run(tasks[0])
    for time in itertools.count(1):
        running = [task for task in tasks if task.runs_at(time - 1)]
        if running and len(tasks) < 6 and time < 50 and rng.random() < 0.15:
            tasks.append(Task(len(tasks), rng.choice(["main", "pool"]), rng.choice(running), time))
            run(tasks[-1])
        for task in reversed(tasks):
            luck, late = rng.random(), time >= 10 * LEAST_WAIT
            if task.exited or task.now > time:
                continue
            if task.blocked_since is not None:
                if time - task.blocked_since >= LEAST_WAIT and running and luck < 0.5:
                    wait(task, time, rng.randrange(3), "lock", rng.choice(running))
                elif time - task.blocked_since >= 3 * LEAST_WAIT:
                    wait(task, time, 0, "poll")
            elif task.parent and (late or luck < 0.08):
                task.exited = True
            elif late and all(each.exited and each.now < time for each in tasks[1:]):
                # Where no exit ends the run, the path keeps to the busiest thread: make it this.
                task.steps.append(Step(time, None, 2 * time, ("main", "end"), None, None))
                return tasks
            elif late or luck < 0.3:
                run(task)
            elif luck < 0.4:
                wait(task, time, rng.randrange(1, 5), "cpu")
            elif luck < 0.75:
                wait(task, time + rng.randrange(1, 15), rng.randrange(3),
                     rng.choice(["sleep", "io"]))
            else:
                task.blocked_since = time


def profile(tasks, class_of=lambda step: step.kind):
    """{metric: {(thread's name, frames from the root): nanoseconds}}"""
    def stack_of(task, time):
        step = task.step_at(time)
        if not step.kind:
            return (task.comm, *step.stack)
        return (task.comm, *step.stack, f"[wait:{class_of(step) if time < step.woken else 'cpu'}]")

    times = {metric: Counter() for metric in ("wall", "cpu", "thread", "critical")}
    on_path = tasks[0]
    for time in reversed(range(tasks[0].now)):
        if time < on_path.born:
            on_path = on_path.parent
        if (step := on_path.step_at(time)).waker and time < step.woken:
            on_path = step.waker
        times["critical"][stack_of(on_path, time)] += MS
        running = [task for task in tasks if task.runs_at(time)]
        for task in running or [on_path]:
            times["wall"][stack_of(task, time)] += MS / max(len(running), 1)
        for task in running:
            times["cpu"][stack_of(task, time)] += MS
        for task in tasks:
            if task.step_at(time):
                times["thread"][stack_of(task, time)] += MS
    return times


def as_schedule(tasks):
    plan, threads = Schedule(), {}
    for task in tasks:
        threads[task] = plan.thread(task.comm, threads.get(task.parent), at=task.born * MS,
                                    root=not task.parent)
    for task, thread in threads.items():
        for step in task.steps:
            if step.kind:
                thread.wait((step.woken - step.t0) * MS, step.stack, step.kind,
                            threads.get(step.waker, "timer"), runnable=(step.t1 - step.woken) * MS)
            else:
                thread.run((step.t1 - step.t0) * MS, step.stack)
        thread.exit()
    return plan


def as_perf_data(tasks, switch_records):
    """
    Each thread has a CPU to itself, and each function a library of its name. Without
    `switch_records`, only the scheduler's tracepoints show the switches.
    """
    layout = dict(type=pd.TRACEPOINT, period=1, fields=pd.USUAL | pd.RAW | pd.CALLCHAIN)
    switch = pd.Event("sched:sched_switch", config=300, **layout)
    waking = pd.Event("sched:sched_waking", config=301, **layout)
    file = pd.File(pd.Event(fields=pd.USUAL | pd.CALLCHAIN), switch, waking)
    file.features[pd.FEATURE_TRACING] = pd.tracing_data({
        300: (switch.name, [("pid_t prev_pid", 8, 4), ("pid_t next_pid", 12, 4),
                            ("long prev_state", 16, 8)]),
        301: (waking.name, [("unsigned char common_flags", 2, 1), ("pid_t pid", 8, 4)])})
    names = sorted({name for task in tasks for step in task.steps for name in step.stack})
    addresses = {name: 0x1000 * (index + 1) for index, name in enumerate(names)}
    tids = {task: 50 + task.index for task in tasks} | {None: 0}

    def sample(time, task, cpu, stack, **more):
        chain = [addresses[name] + 16 for name in reversed(stack)] or [0]
        file.sample(time, tids[task], chain[0], cpu=cpu, chain=[pd.CONTEXT_USER, *chain], **more)

    def wake(time, task, waker):
        sample(time, waker, (waker or task).index, (), event=waking,
               raw=bytes([0, 0, 0 if waker else HARDIRQ]) + bytes(5) + pd.ints(tids[task]))

    def leave(time, task, stack, state):
        sample(time, task, task.index, stack, event=switch,
               raw=bytes(8) + pd.ints(tids[task], 0) + pd.words(state))
        if switch_records:
            file.switch(time, -1 if state == DEAD else tids[task],
                        "preempted" if state == RUNNABLE else "out", task.index, cpu_wide=True)

    def enter(time, task):
        sample(time, None, task.index, (), event=switch,
               raw=bytes(8) + pd.ints(0, tids[task]) + pd.words(0))
        if switch_records:
            file.switch(time, tids[task], "in", task.index, cpu_wide=True)

    file.comm(None, 50, "perf-exec")
    file.comm(0, 50, "main", is_exec=True)
    for name, address in addresses.items():
        file.mmap(0, 50, address, f"/none/{name}")
    enter(0, tasks[0])
    # Within one instant, what a running thread does comes before any change of who runs.
    for time in range(1, tasks[0].now + 1):
        before = [(task, step) for task in tasks if (step := task.step_at(time - 1))]
        for task, step in before:
            if not step.kind:
                sample(time, task, task.index, step.stack)
        for task, step in before:
            if step.woken == time:
                wake(time, task, step.waker)
        for task in tasks:
            if task.born == time:
                file.fork(time, tids[task], tids[task.parent], thread=True)
                file.comm(time, tids[task], task.comm)
                enter(time, task)
        for task, step in before:
            if task.now == time:
                file.exit(time, tids[task], task.index)
                leave(time, task, (), DEAD)
            elif step.t1 == time and step.kind:
                enter(time, task)
            elif step.t1 == time and (wait := task.step_at(time)).kind:
                leave(time, task, wait.stack, RUNNABLE if wait.kind == "cpu" else SLEEPING)
    return file
