# SPDX-License-Identifier: GPL-2.0-only
"""Debian packages of any suite and architecture, unpacked without changing the host."""
import os
import re
import tempfile
from pathlib import Path

from . import host

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _mirror(label):
    found = host.run("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}")
    return next(iter(found.split()), None)


def sources(suite):
    main, security = _mirror("Debian"), _mirror("Debian-Security")
    if not main:
        raise host.Failure("apt knows no Debian mirror; run apt-get update")
    found = [(main, suite)]
    if suite.endswith("-backports"):
        found.append((main, suite.removesuffix("-backports")))
    elif security and suite != "sid":
        found.append((security, f"{suite}-security"))
    return "".join(f"deb [signed-by={KEYRING}] {uri} {name} main\n" for uri, name in found)


def listed(name: str) -> list[str]:
    """The packages of one of the lists that scripts/install-packages reads."""
    text = (host.CHECKOUT / "scripts/packages" / f"{name}.txt").read_text()
    return re.sub("#.*", "", text).split()


class Archive:
    """An apt of its own, with fresh lists and nothing installed. Use it in a `with`."""

    def __init__(self, suite, arch):
        self._scratch = tempfile.TemporaryDirectory(prefix="parprof-apt-")
        self._state = state = Path(self._scratch.name)
        for folder in ("lists/partial", "archives/partial", "none"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(sources(suite))
        # The host's apt.conf.d still applies, for its proxy; its hooks must not run.
        (state / "apt.conf").write_text(f"""
            Dir::State "{state}"; Dir::State::status "{state}/status"; Dir::Cache "{state}";
            Dir::Cache::pkgcache "pkgcache.bin";
            Dir::Etc::sourcelist "{state}/sources.list"; Dir::Etc::sourceparts "{state}/none";
            Dir::Etc::preferences "{state}/none/none"; Dir::Etc::preferencesparts "{state}/none";
            #clear APT::Architectures;
            #clear APT::Update;
            APT::Architecture "{arch}"; APT::Architectures {{ "{arch}"; }};
            APT::Default-Release "{suite if suite.endswith("-backports") else ""}";
            APT::Install-Recommends "false"; APT::Sandbox::User "root";
            Acquire::Retries "3"; Acquire::Languages "none";
            Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
        """)

    def __enter__(self):
        self._apt("apt-get", "update", "--error-on=any")
        return self

    def __exit__(self, *_):
        self._scratch.cleanup()

    def _apt(self, tool, *arguments, cwd=None):
        return host.run(tool, "-c", self._state / "apt.conf", *arguments, cwd=cwd)

    def dependencies(self, package, pattern):
        """The direct dependencies of a package whose names match."""
        names = re.findall(r"Depends: (\S+)", self._apt("apt-cache", "depends", package))
        found = [name for name in names if re.match(pattern, name)]
        if not found:
            raise host.Failure(f"{package} no longer depends on anything like {pattern}")
        return found

    def search(self, pattern: str) -> list[str]:
        """The names of the packages that match."""
        found = self._apt("apt-cache", "search", "--names-only", pattern)
        return [line.split()[0] for line in found.splitlines()]

    def closure(self, *packages):
        """The packages and all that they need."""
        plan = self._apt("apt-get", "install", "--simulate", *packages)
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def unpack(self, root, packages):
        """Unpacks into a tree with a merged /usr. No maintainer script runs."""
        for folder in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / folder).mkdir(parents=True, exist_ok=True)
            if not (root / folder).is_symlink():
                (root / folder).symlink_to(f"usr/{folder}")
        with tempfile.TemporaryDirectory(dir=self._state) as downloads:
            self._apt("apt-get", "download", *packages, cwd=downloads)
            for deb in Path(downloads).glob("*.deb"):
                host.run("bash", "-o", "pipefail", "-c",
                         'dpkg-deb --fsys-tarfile "$1" | tar -x -C "$2" --keep-directory-symlink '
                         "--no-same-owner --exclude=./usr/share/{doc,man,locale}", "-", deb, root)
        _confine_links(root)


def _confine_links(root):
    """Absolute links would lead out of the tree, to the host's files."""
    for folder, folders, files in os.walk(root):
        for link in (Path(folder, name) for name in folders + files):
            if link.is_symlink() and link.readlink().is_absolute():
                target = root / link.readlink().relative_to("/")
                link.unlink()
                link.symlink_to(os.path.relpath(target, folder))
