# SPDX-License-Identifier: GPL-2.0-only
"""JIT maps whose addresses are small enough for the fuzzer to check."""


def seeds(directory):
    (directory / "plain").write_bytes(b"10 20 first\n18 4 JS:*inner file.js:1:2\n100 80 last")
    (directory / "windows").write_bytes(b"\xef\xbb\xbf0x10 0x20 first\r\n0X1A\t4\tsecond \r\n")
    (directory / "edges").write_bytes(b"ffffffffffffffff 2 wraps\n0 ffffffffffffffff all\n0 0 x\n")
