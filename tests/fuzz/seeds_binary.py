# SPDX-License-Identifier: GPL-2.0-only
"""Small libraries with inlined calls, in several dialects of DWARF."""

import subprocess

SOURCE = """
void sink(void *);
static inline void inner(int n) { sink(__builtin_alloca(n)); }
static inline void outer(int n) { inner(n); sink(0); }
void _ZN3app3runEi(int n) { _Alignas(64) char aligned[64]; sink(aligned); outer(n); }
"""


def seeds(directory):
    for name, flags in (("plain", []), ("old", ["-gdwarf-4"]), ("packed", ["-gz"]),
                        ("frame", ["-fno-asynchronous-unwind-tables"])):
        subprocess.run(["gcc", "-xc", "-", "-O2", "-g", "-shared", "-fPIC", "-nostdlib", *flags,
                        "-Wl,-z,noseparate-code,-z,norelro", "-o", directory / name],
                       input=SOURCE, text=True, check=True)
