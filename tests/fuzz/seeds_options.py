# SPDX-License-Identifier: GPL-2.0-only
"""Option values as people type them."""

TYPED = ["1.5s", "20 ms", "300us,2min", "10%,50%", ",1", "1-2,8-", "sleep,lock", "size>=4096",
         "bpf=unknown", "1,2 3", "r01c2", "cycels", "18446744073709551615", "1e309", "é\x1b[0m"]


def seeds(directory):
    for number, text in enumerate(TYPED):
        (directory / str(number)).write_text(text)
