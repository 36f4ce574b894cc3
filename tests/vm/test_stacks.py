# SPDX-License-Identifier: GPL-2.0-only
"""What the build machine cannot show: arm64, and the names in kernel modules."""

from support import guest, stepping


def test_every_instruction_unwinds_on_arm64():
    result = guest.run("single_step marked odd_frames", kernel="arm64", no_module=True,
                       workloads=["single_step", "odd_frames"])
    stepping.check(result.stdout)
    assert ";__kernel_rt_sigreturn;handler;leaf" in result.stdout
