# SPDX-License-Identifier: GPL-2.0-only
"""Random programs for support.simulator: arms, queues, locks, barriers and pools, nested."""

import random

from support.simulator import Semaphore
from support.synth import MS, US


class Program:
    """Calling it gives a new run of the same program. `steps` are the names that it can change."""

    def __init__(self, seed, rounds=30):
        self.rng, self.rounds, self.steps, self.entries = random.Random(seed), rounds, [], 0
        parts = [self.part(depth=1) for _ in range(self.rng.randrange(1, 4))]
        self.body = self.sequence(parts)

    def __call__(self):
        return self.body()

    def step(self, low, high):
        """Returns a function of the round's number, which varies the length a little."""
        name, how = f"step{len(self.steps)}", self.rng.choice(["work", "work", "sleep"])
        ns, seed = self.rng.randrange(low, high), self.rng.random()
        self.steps.append(name)
        return lambda turn: (how, name, ns * random.Random(turn + seed).uniform(0.8, 1.2))

    def entry(self):
        self.entries += 1
        return f"thread{self.entries}"

    def part(self, depth):
        kinds = [self.single, self.queue, self.lock, self.barrier, self.pool]
        return self.rng.choice(kinds + [self.arms] * 3 * depth)()

    @staticmethod
    def sequence(parts):
        def body():
            for part in parts:
                yield from part()
        return body

    @staticmethod
    def team(members):
        tasks = []
        for entry, body in members:
            tasks.append((yield "start", entry, body))
        for task in tasks:
            yield "down", task.ended, "finish"

    def single(self):
        step = self.step(2 * self.rounds * MS, 12 * self.rounds * MS)

        def body():
            yield step(0)
        return body

    def arms(self):
        members = [(self.entry(), self.part(depth=0)) for _ in range(self.rng.randrange(2, 4))]
        return lambda: self.team([(entry, part()) for entry, part in members])

    def queue(self):
        stages = [(self.entry(), self.step(500 * US, 3 * MS))
                  for _ in range(self.rng.randrange(2, 4))]
        depth = self.rng.randrange(1, 9)

        def stage(step, before, after):
            for turn in range(3 * self.rounds):
                if before:
                    yield "down", before[0], "get"
                    yield "up", before[1]
                yield step(turn)
                if after:
                    yield "down", after[1], "put"
                    yield "up", after[0]

        def body():
            queues = [None, *((Semaphore(), Semaphore(depth)) for _ in stages[1:]), None]
            return self.team([(entry, stage(step, *queues[index:index + 2]))
                              for index, (entry, step) in enumerate(stages)])
        return body

    def lock(self):
        outside, inside = self.step(MS, 3 * MS), self.step(2 * MS, 4 * MS)
        entry, count = self.entry(), self.rng.randrange(2, 5)

        def user(mutex, first):
            for turn in range(first, first + self.rounds):
                yield outside(turn)
                yield "down", mutex, "enter"
                yield inside(turn)
                yield "up", mutex

        def body():
            mutex = Semaphore(1, "pthread_mutex_lock")
            return self.team([(entry, user(mutex, 100 * index)) for index in range(count)])
        return body

    def barrier(self):
        steps = [self.step(2 * MS, 8 * MS) for _ in range(self.rng.randrange(2, 4))]
        entry = self.entry()

        def member(step, gates, arrived):
            for turn, gate in enumerate(gates):
                yield step(turn)
                arrived[turn] += 1
                if arrived[turn] < len(steps):
                    yield "down", gate, "meet"
                    continue
                for _ in steps[1:]:
                    yield "up", gate

        def body():
            gates = [Semaphore(call="pthread_barrier_wait") for _ in range(self.rounds)]
            arrived = [0] * len(gates)
            return self.team([(entry, member(step, gates, arrived)) for step in steps])
        return body

    def pool(self):
        plan, job = self.step(MS, 5 * MS), self.step(MS, 5 * MS)
        entry, workers, size = self.entry(), self.rng.randrange(2, 6), self.rng.randrange(2, 7)

        def worker(jobs, todo, done):
            while True:
                yield "down", todo, "idle"
                if not jobs:
                    return
                yield job(jobs.pop())
                yield "up", done

        def body():
            jobs, todo, done, tasks = [], Semaphore(), Semaphore(), []
            for _ in range(workers):
                tasks.append((yield "start", entry, worker(jobs, todo, done)))
            for batch in range(self.rounds):
                yield plan(batch)
                for index in range(size):
                    jobs.append(batch * size + index)
                    yield "up", todo
                for _ in range(size):
                    yield "down", done, "collect"
            for _ in tasks:
                yield "up", todo
            for task in tasks:
                yield "down", task.ended, "finish"
        return body
