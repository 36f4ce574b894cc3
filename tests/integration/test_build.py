# SPDX-License-Identifier: GPL-2.0-only
"""The build, with what other compilers and distributions bring."""

import os
import shutil
import subprocess

import pytest

from support import tool


def make(output, *arguments, before=()):
    env = {key: value for key, value in os.environ.items()
           if not key.startswith(("MAKE", "MFLAGS", "WERROR"))}
    return subprocess.run([*before, "make", "-C", tool.ROOT, f"O={output}", "GENERATED=",
                           *arguments], env=env, capture_output=True, text=True)


@pytest.mark.parametrize("target", ["user/base/text.o", "examples/address_space.o"])
def test_a_new_warning_stops_only_our_own_builds(tmp_path, target):
    warning = "-DTWICE=1 -DTWICE=2"
    arguments = f"CC=cc {warning}", f"CLANG=clang {warning}", tmp_path / target
    ours = make(tmp_path, "WERROR=1", *arguments)
    assert ours.returncode and "TWICE" in ours.stderr
    theirs = make(tmp_path, *arguments)
    assert theirs.returncode == 0 and "TWICE" in theirs.stderr, theirs.stderr


def test_libibertys_headers_are_found_without_a_folder_of_their_own(tmp_path):
    """As on Red Hat."""
    shutil.copytree("/usr/include/libiberty", tmp_path / "include")
    hide = ("unshare", "--mount", "--map-root-user", "sh", "-ec",
            'mount -t tmpfs none /usr/include/libiberty; exec "$@"', "-")
    done = make(tmp_path, f"CPPFLAGS=-idirafter {tmp_path}/include", "CFLAGS=-O0",
                tmp_path / "user/stack/symbols/demangle.o", before=hide)
    assert done.returncode == 0, done.stderr
