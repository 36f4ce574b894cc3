# SPDX-License-Identifier: GPL-2.0-only
"""Payloads of small recordings, with long waits, sampled ones and logged ones."""

from support import mixes, synth
from support.profiles import three_phases
from support.simulator import Machine


def seeds(directory):
    for features in (synth.ALL_FEATURES, synth.SWITCHES, synth.KERNEL_SAMPLES):
        for threshold in (0, 3 * synth.MS):
            writer = three_phases(2 * synth.MS, features=features, threshold=threshold).encode()
            (directory / f"{features}-{threshold}").write_bytes(writer.payload)
    for seed in range(8):
        plan = Machine(2, period=5 * synth.MS, threshold=synth.MS, logged=seed % 2).run(
            mixes.Program(seed, rounds=4)())
        (directory / f"mix-{seed}").write_bytes(plan.encode(chunk_ns=plan.end).payload)
