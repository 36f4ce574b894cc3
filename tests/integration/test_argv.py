# SPDX-License-Identifier: GPL-2.0-only
"""Command lines hold secrets. Only the owner's report shows one whole, unless asked."""

import gzip
import json
import os
import shutil

import pytest

from support import perfdata, perfdata_cases, tool
from support.profiles import three_phases

SECRET = "Zq7hunter"
FORMATS = ["folded", "svg", "html", "pprof", "perfetto", "speedscope"]
# Each argument, and what stays of it.
ARGUMENTS = {
    f"TOKEN={SECRET}": "***", SECRET: "***", f"{SECRET}==": "***", f"{SECRET}=x": "***",
    f"-p{SECRET}": "-p***", f"-Dkey={SECRET}": "-D***", "-v": "-v", "-4711": "***",
    f"--key={SECRET}": "--key=***", "--dry-run": "--dry-run", f"--{SECRET}+/": "***",
    f"-----BEGIN {SECRET}": "***", f"https://me:{SECRET}@host/x": "***",
    f"curl --{SECRET} 'a b'": "***", f"one\n--{SECRET}": "***",
    "a file": "a file", "--in=a file": "--in=a file", "-Ia file": "-Ia file",
    f"a file/{SECRET}": "***", "true": "***", "-": "-", "--": "--", f"--{SECRET}": "***",
}


def exported(path, form, *options):
    done = tool.run("export", path, "--format", form, *options, text=False)
    return (gzip.decompress(done.stdout) if form == "pprof" else done.stdout) + done.stderr


def title(path, *options, **kwargs):
    return json.loads(tool.run("export", path, "--format=speedscope", *options, **kwargs).stdout)[
        "name"]


def assert_no_leak(path):
    outputs = [exported(path, form) for form in FORMATS]
    for command in (["script"], ["script", "--json"], ["diff", path], ["diff", "--json", path],
                    ["report", "--argv=safe"], ["report", "--json", "--argv=none"]):
        done = tool.run(*command, path, text=False)
        outputs.append(done.stdout + done.stderr)
    assert not [output[:80] for output in outputs if SECRET.encode() in output]


def record(directory, *options, command=("env", f"TOKEN={SECRET}", "true", "-v")):
    path = directory / "argv.data"
    done = tool.run("record", "-o", path, *options, "--", *command, cwd=directory)
    assert SECRET not in done.stderr
    return path


def test_safe_keeps_only_what_is_harmless(tmp_path):
    (tmp_path / "a file").touch()
    path = record(tmp_path, command=["true", *ARGUMENTS])
    (tmp_path / "a file").unlink()
    (tmp_path / SECRET).touch()
    assert title(path, cwd=tmp_path) == " ".join(["true", *ARGUMENTS.values()])
    assert_no_leak(path)
    assert SECRET.encode() not in tool.contents(path)
    assert tool.report(path)["target"] == " ".join(["true", *ARGUMENTS])


WHOLE, SAFE, NONE = f"env TOKEN={SECRET} true -v", "env *** true -v", "a command"


@pytest.mark.parametrize("kept, reported, by_mode", [
    ("safe", WHOLE, [SAFE, SAFE, NONE]),
    ("full", WHOLE, [SAFE, WHOLE, NONE]),
    ("none", NONE, [NONE, NONE, NONE]),
])
def test_an_export_shows_no_more_than_was_kept(tmp_path, kept, reported, by_mode):
    path = record(tmp_path, "--argv", kept)
    assert tool.report(path)["target"] == reported
    assert [title(path, "--argv", mode) for mode in ("safe", "full", "none")] == by_mode
    assert (SECRET.encode() in tool.contents(path)) == (kept == "full")
    assert (b"record --argv full" in exported(path, "svg", "--argv=full")) == (kept == "safe")


def test_the_typed_command_stays_with_its_file(tmp_path):
    path = record(tmp_path)
    assert tool.report(shutil.copyfile(path, tmp_path / "copy"))["target"] == SAFE
    assert tool.report(three_phases().write(path))["target"] == "plan"


def test_a_recording_of_1_0_is_masked_on_export(tmp_path):
    plan = three_phases()
    plan.start["target"] = f"env TOKEN={SECRET} sh -c mysql -p{SECRET} --key {SECRET} /dev/null"
    path = plan.write(tmp_path / "old.data")
    assert title(path) == "env *** sh -c *** -p*** --key *** /dev/null"
    assert_no_leak(path)
    assert title(path, "--argv=full") == tool.report(path)["target"] == plan.start["target"]
    piped = tool.run("report", "-", input=path.read_bytes(), text=False).stdout
    assert SECRET.encode() not in piped
    os.chown(path, os.geteuid() + 1, -1)
    assert tool.report(path)["target"] == title(path)


@pytest.mark.parametrize("perfs_own", [["--"], ["-a"], ["-p", "1", "--"]])
def test_perf_data_is_masked_on_export(tmp_path, perfs_own):
    words = ["perf", "record", *perfs_own, "sh", "-c", f"job --{SECRET}", f"-p{SECRET}"]
    file = perfdata_cases.weighted()
    file.features[11] = perfdata.ints(len(words)) + b"".join(map(perfdata.counted, words))
    path = tmp_path / "perf.data"
    path.write_bytes(file.bytes())
    assert title(path).endswith(" -c *** -p***")
    assert_no_leak(path)
    assert SECRET in tool.report(path)["target"]


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_stat_is_masked(options):
    done = tool.run("stat", *options, "--", "env", f"TOKEN={SECRET}", "true", "-v")
    assert SAFE in done.stdout + done.stderr and SECRET not in done.stdout + done.stderr


def test_an_unknown_mode(tmp_path):
    assert "safe, full, none" in tool.run("export", "--argv=all", status=2).stderr
