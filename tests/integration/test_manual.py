# SPDX-License-Identifier: GPL-2.0-only
"""The manual and both completions say what --help says. Real shells do the completing."""
import os
import re
import subprocess

import pytest

from support import packages, tool

COMMANDS = re.findall(r"^  (\w+)  ", tool.run("--help").stdout, re.M)

# Prints what bash offers after the line in $LINE.
BASH = r"""
. /usr/share/bash-completion/bash_completion
. ./parprof.bash
COMP_LINE=$LINE COMP_POINT=${#LINE}
read -ra COMP_WORDS <<<"${LINE//=/ = }"
[[ $LINE != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_parprof parprof
printf '<%s>\n' "${COMPREPLY[@]}" >"$OFFERS"
"""
# zsh completes only in its line editor. This reports the matches, and then ends the shell.
ZSHRC = r"""
fpath=($PWD $fpath)
autoload compinit
compinit -u -d $PWD/dump
compadd() {
    local -a found
    if [[ ${@[1,(i)(-|--)]} != *-[OAD]\ * ]]; then
        builtin compadd -O found "$@"
        print -rl -- '' "<"${^found}">" >>$OFFERS
    fi
    builtin compadd "$@"
}
zle-line-init() {
    LBUFFER=$LINE
    zle complete-word
    kill -KILL $$
}
zle -N zle-line-init
"""


@pytest.fixture(scope="module")
def built():
    packages.call("make", "--old-file=build/parprof", "man", "completions", cwd=tool.ROOT)
    return tool.BUILD


@pytest.fixture(scope="module", params=["bash", "zsh"])
def complete(request, built, tmp_path_factory):
    home = tmp_path_factory.mktemp("completion")
    (home / "parprof.bash").symlink_to(built / "completions/parprof.bash")
    (home / "_parprof").symlink_to(built / "completions/parprof.zsh")
    (home / ".zshrc").write_text(ZSHRC)
    (home / "mine.data").touch()
    argv = ["bash", "-c", BASH] if request.param == "bash" else ["zsh", "-d", "-i"]
    found = home / "offers"

    def offers(line):
        found.write_text("")
        env = os.environ | {"LINE": f"parprof {line}", "OFFERS": found, "ZDOTDIR": home,
                            "TERM": "dumb"}
        keyboard, terminal = os.openpty()
        with open(keyboard), open(terminal):
            subprocess.run(argv, env=env, cwd=home, stdin=terminal, stdout=terminal,
                           start_new_session=True, timeout=60)
        return set(re.findall(r"^<(.+)>$", found.read_text(), re.M))
    return offers


def long_options(command):
    return set(re.findall(r"^  (?:-., |    )(--\S+)", tool.run(command, "--help").stdout, re.M))


def page(built, name):
    path = built / "man" / f"{name}.1"
    assert packages.call("mandoc", "-Tlint", "-Wwarning", path) == ""
    overstruck = packages.call("mandoc", "-Tascii", "-Owidth=500", path)
    return " ".join(re.sub(".\b", "", overstruck).split())


def test_overview_lists_every_command(built):
    assert {*"record report script export stat top diff status whatif".split()} <= {*COMMANDS}
    text = page(built, "parprof")
    assert [name for name in COMMANDS if f"parprof-{name}(1)" not in text] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_page_holds_all_of_help(built, command):
    text = page(built, f"parprof-{command}").lower()
    lines = tool.run(command, "--help").stdout.lower().removeprefix("usage:").splitlines()
    lines = [" ".join(line.split()).rstrip(".:") for line in lines]
    assert [line for line in lines if line not in text] == []


def test_commands_complete(complete):
    assert complete("") >= {*COMMANDS}
    assert complete("rec") == {"record"}


@pytest.mark.parametrize("command", COMMANDS)
def test_options_complete(complete, command):
    assert complete(f"{command} --") == long_options(command)


@pytest.mark.parametrize("line, offers", [
    ("record --source ", "auto module bpf events"),
    ("record --call-graph=", "dwarf fp none"),
    ("report --metric c", "cpu critical"),
    ("export --format ", "folded svg html pprof perfetto speedscope"),
    ("report --tree ", "top-down bottom-up"),
    ("report --sort ds", "dso"),
    ("report -i mi", "mine.data"),
    ("diff mine.data mi", "mine.data"),
    ("whatif mi", "mine.data"),
    ("record --source=bpf -- sha256s", "sha256sum"),
    ("stat sha256s", "sha256sum"),
])
def test_values_complete(complete, line, offers):
    assert complete(line) == {*offers.split()}
