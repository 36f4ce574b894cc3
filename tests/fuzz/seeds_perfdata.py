# SPDX-License-Identifier: GPL-2.0-only
"""One small perf.data of each kind, as a file and as a pipe."""

from support import perfdata_cases as cases


def seeds(directory):
    files = {"weighted": cases.weighted(), "phases": cases.phases(cpu_wide=True),
             "siblings": cases.siblings(), "off-cpu": cases.off_cpu(switches=True),
             "sums": cases.off_cpu(switches=False), "scheduler": cases.scheduler(),
             "fields": cases.every_field(), "deferred": cases.deferred(),
             "branches": cases.branch_stack()}
    for kind in (81, 83):
        files[f"zstd-{kind}"] = cases.deferred()
        files[f"zstd-{kind}"].compress(kind)
    for name, file in files.items():
        # The fuzzer does better with short inputs, so most of each run of samples goes.
        file.records = [record for index, record in enumerate(file.records)
                        if len(file.records) < 50 or record[0] != 9 or index % 25 == 0]
        (directory / f"{name}.data").write_bytes(file.bytes())
        (directory / f"{name}.pipe").write_bytes(file.piped())
