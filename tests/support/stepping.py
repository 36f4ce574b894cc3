# SPDX-License-Identifier: GPL-2.0-only
"""What single_step must print for odd_frames, on any architecture."""

import re

# Every way in which tour() reaches leaf(). "LIB" stands for frames of the C library.
PATHS = [
    "variable_frame;consume", "realigned_frame;consume", "through_libc;LIB;compare",
    "interrupted;LIB;handler", "through_assembly;bare_caller", "signed_return",
    "inlined_outer;inlined_inner",
]
OURS = {"tour", "leaf", "through_vdso", "bare_leaf", *";".join(PATHS).split(";")} - {"LIB"}


def check(output):
    stacks = output.splitlines()
    assert [s for s in stacks if not re.match(r"_start|_dl_start_user|ld-linux", s)] == []
    seen = set()
    for stack in stacks:
        _, found, rest = stack.partition(";main;tour;")
        if found:
            path = ";".join(name if name in OURS else "LIB" for name in rest.split(";"))
            seen.add(re.sub(r"LIB(;LIB)+", "LIB", path))
    whole = [f"{path};leaf" for path in PATHS] + ["through_vdso;LIB", "through_assembly;bare_leaf"]
    expected = {";".join(path.split(";")[:n]) for path in whole
                for n in range(1, path.count(";") + 2)}
    assert seen == expected
