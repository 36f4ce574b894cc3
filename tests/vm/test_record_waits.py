# SPDX-License-Identifier: GPL-2.0-only
"""Each way to wait gets its class and its waker on each kernel, with a slow disk too."""

import pytest

from support import guest, wait_kinds

SCRIPT = """
rmmod null_blk; insmod /usr/lib/drivers/null_blk.ko irqmode=2 completion_nsec=50000000
parprof record -q -o out/shown -- wait_kinds /dev/nullb0 >out/shown.json
echo 2 >/proc/sys/kernel/kptr_restrict
parprof record -q -o out/hidden -- wait_kinds /dev/nullb0 >out/hidden.json
"""


@pytest.mark.parametrize("kernel", ["6.1", "6.12", "latest", "rt", "arm64"])
def test_classes_and_wakers(kernel, tmp_path):
    result = guest.run(SCRIPT, kernel=kernel, icount=True, driver="null_blk",
                       workloads=["wait_kinds"])
    for names in ("shown", "hidden"):
        waits = wait_kinds.check(result.save(names, tmp_path), result.text(f"{names}.json"))
        assert "io_device_ring" in waits
