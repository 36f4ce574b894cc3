# SPDX-License-Identifier: GPL-2.0-only
"""Builds the Debian packages from a fresh clone of the tree as it stands."""
import os
import subprocess

from support.guest import CHECKOUT


def call(*argv, **kwargs):
    env = {key: value for key, value in os.environ.items()
           if not key.startswith(("MAKE", "MFLAGS", "GIT_"))}
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          env=env | kwargs.pop("env", {}), **kwargs)
    assert done.returncode == 0, done.stdout[-8000:]
    return done.stdout


def clone(destination):
    """Uncommitted work is included, and what git ignores is not."""
    origin = destination.with_name("origin.git")
    git = ("git", f"--git-dir={origin}", f"--work-tree={CHECKOUT}", "-c", "user.name=test",
           "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    call("git", "init", "--bare", origin)
    call(*git, "add", "--all", cwd=CHECKOUT)
    call(*git, "commit", "--no-verify", "--message=Snapshot", cwd=CHECKOUT)
    call("git", "clone", origin, destination)


def build(source):
    """Leaves the packages beside the source."""
    options = f"noautodbgsym parallel={len(os.sched_getaffinity(0))}"
    call("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=source,
         env={"DEB_BUILD_OPTIONS": options})
