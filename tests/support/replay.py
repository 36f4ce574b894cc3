# SPDX-License-Identifier: GPL-2.0-only
"""Works out a context's counts from switch records, sharing nothing with the module."""
import collections
import dataclasses
from typing import Callable, Sequence


@dataclasses.dataclass
class Replay:
    levels: collections.Counter  # by level; the next three are by CPU
    wall: collections.Counter
    running: collections.Counter
    parallelism: collections.Counter
    switches: list  # (pid before, pid after)


def replay(switches: Sequence, is_member: Callable[[int], bool], start: int, end: int) -> Replay:
    """`switches` holds (time, cpu, pid before, pid after), from before `start` on every CPU."""
    result = Replay(*(collections.Counter() for _ in range(4)), [])
    busy = set()
    last = start
    for time, cpu, before, after in [*sorted(s for s in switches if s[0] < end), (end, -1, 0, 0)]:
        if time > start:
            result.levels[len(busy)] += time - last
            for each in busy:
                result.wall[each] += (time - last) / len(busy)
                result.running[each] += time - last
                result.parallelism[each] += (time - last) * len(busy)
            last = time
            if cpu >= 0:
                result.switches.append((before, after))
        (busy.add if is_member(after) else busy.discard)(cpu)
    return result
