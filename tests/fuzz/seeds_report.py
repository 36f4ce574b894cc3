# SPDX-License-Identifier: GPL-2.0-only
"""Payloads of small recordings, with long waits and with sampled ones."""

from support import synth
from support.profiles import three_phases


def seeds(directory):
    for features in (synth.ALL_FEATURES, synth.SWITCHES, synth.KERNEL_SAMPLES):
        for threshold in (0, 3 * synth.MS):
            writer = three_phases(2 * synth.MS, features=features, threshold=threshold).encode()
            (directory / f"{features}-{threshold}").write_bytes(writer.payload)
