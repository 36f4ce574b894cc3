# SPDX-License-Identifier: GPL-2.0-only
"""The situations with known answers, in guests with four CPUs."""

import pytest

from support import guest, situations, tool

ATTACH = ["phases", "attach_to_waits_that_cross_both_ends"]
PLAN = {
    ("6.12", "module"): [*situations.SITUATIONS],
    ("6.1", "bpf"): [*ATTACH, "a_sleeper_that_changes_cpu",
                     "a_sleeper_beside_an_unrelated_spinner"],
    ("6.1", "module"): ["phases"],
    ("6.12", "bpf"): ["phases"],
    ("latest", "module"): ATTACH,
    ("rt", "module"): ATTACH,
}


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    played = {}

    def check(kernel, source, name):
        if (kernel, source) not in played:
            played[kernel, source] = lambda name: pytest.fail("its guest has failed")
            played[kernel, source] = situations.play_in_guest(
                PLAN[kernel, source], source, tmp_path_factory.mktemp("situations"), kernel=kernel)
        played[kernel, source](name)
    return check


@pytest.mark.parametrize("kernel, source, name",
                         [(*key, name) for key, names in PLAN.items() for name in names])
def test_situation(play, kernel, source, name):
    play(kernel, source, name)


def test_short_reads_of_a_device_get_the_wall_time_and_a_ticker_none(tmp_path):
    """Each of the thousand takes 0.6 ms, which is under the threshold for a long wait."""
    result = guest.run("""
        rmmod null_blk; insmod /usr/lib/drivers/null_blk.ko irqmode=2 completion_nsec=600000
        for source in module bpf; do
            parprof record -q --source $source -o out/$source -- planted reads \\
                </dev/nullb0 >out/$source.json
        done""", icount=True, driver="null_blk", workloads=["planted"])
    for source in ("module", "bpf"):
        path, truth = result.save(source, tmp_path), result.json(f"{source}.json")
        stacks, report = tool.folded(path), tool.report(path)
        assert tool.time_under(stacks, "planted_read", "[wait:io]") > 0.9 * report["elapsed_ns"]
        assert tool.time_under(stacks, "planted_read") == pytest.approx(truth["planted_ns"],
                                                                        rel=0.02)
        assert tool.time_under(stacks, "ticker") < 0.01 * report["elapsed_ns"]
