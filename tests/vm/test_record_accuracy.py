# SPDX-License-Identifier: GPL-2.0-only
"""The situations with known answers, in guests with four CPUs."""

import pytest

from support import situations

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
