# SPDX-License-Identifier: GPL-2.0-only
"""Frames get their names from wherever a distribution, a build or a runtime left them."""

import http.server
import os
import re
import shutil
import threading

import pytest

from support import live, stacks, tool
from support.stacks import CALL_PATHS, sh

WITH_INLINES = ";main;outer;middle;inner;"
SPLIT = "objcopy --only-keep-debug --compress-debug-sections program program.debug; strip program"
# A deleted file, and a namespace's mounts, can be reached only while the process lives.
UNTIL_RESUMED = "#include <stdio.h>" + stacks.SLEEPER.replace("return 0", "getchar(); return 0")


@pytest.fixture
def program(tmp_path):
    return stacks.build(tmp_path / "program", "-g")


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-g"), ("gcc", "-gdwarf-4"), ("gcc", "-g -flto"), ("clang", "-g"),
    ("clang", "-gline-tables-only"),
])
def test_inlined_frames(tmp_path, compiler, flags):
    source = stacks.SLEEPER.replace("noipa", "noinline" if compiler == "clang" else "noipa")
    program = stacks.build(tmp_path / "program", *flags.split(), source=source,
                           compiler=(compiler, "-xc"))
    assert WITH_INLINES in stacks.longest_sleep(tmp_path, program)


def test_cxx(tmp_path):
    source = """
        #include <unistd.h>
        namespace app {
        __attribute__((noipa)) void rest(const char *) { usleep(50000); }
        template <class T> struct Worker {
            __attribute__((always_inline)) void step() { rest(""); }
            __attribute__((noipa)) void run(T)
            { [this]() __attribute__((always_inline)) { step(); }(); }
        };
        }
        int main() { app::Worker<int>().run(1); }"""
    program = stacks.build(tmp_path / "program", "-g", source=source, compiler=("g++", "-xc++"))
    callers = r";main;app::Worker<int>::run;[^;]*operator\(\);app::Worker<int>::step;app::rest;"
    assert re.search(callers, stacks.longest_sleep(tmp_path, program))


def test_a_stripped_binary_has_a_row_for_each_function(tmp_path):
    program = tmp_path / "bare"
    shutil.copy(CALL_PATHS, program)
    starts = stacks.symbols(program)
    sh("strip bare", tmp_path)
    tool.record(tmp_path / "data", program, "compute", 400)
    rows = {row["sym"] for row in tool.report(tmp_path / "data")["rows"] if "bare" in row["dso"]}
    assert {f"bare+{starts[name]:#x}" for name in ("first_loop", "second_loop")} <= rows
    assert rows <= {"[plt]", "[unknown]", *(f"bare+{start:#x}" for start in starts.values())}


@pytest.mark.parametrize("place", [".", ".debug"])
@pytest.mark.parametrize("proof", ["sha1", "none"])
def test_debug_link(tmp_path, place, proof):
    program = stacks.build(tmp_path / "program", "-g", f"-Wl,--build-id={proof}")
    sh(f"{SPLIT}; objcopy --add-gnu-debuglink=program.debug program; mkdir .debug", tmp_path)
    debug = (tmp_path / "program.debug").rename(tmp_path / place / "program.debug")
    assert WITH_INLINES in stacks.longest_sleep(tmp_path, program)
    stacks.build(debug, "-g", f"-Wl,--build-id={proof}", "-Dinner=other")
    assert ";main;" not in stacks.longest_sleep(tmp_path, program)


def test_debug_file_by_build_id(tmp_path, program):
    name = stacks.build_id(program)
    sh(f"{SPLIT}; install -D program.debug store/.build-id/{name[:2]}/{name[2:]}.debug", tmp_path)
    assert ";main;" not in stacks.longest_sleep(tmp_path, program)
    env = {**os.environ, "PARPROF_DEBUG_PATH": f"/absent:{tmp_path}/store"}
    assert WITH_INLINES in stacks.longest_sleep(tmp_path, program, env=env)


def test_debians_debug_package(tmp_path, program):
    assert ";__libc_start_call_main;main;" in stacks.longest_sleep(tmp_path, program)


def test_dwarf_shared_through_dwz(tmp_path):
    program = stacks.build(tmp_path / "program", "-gdwarf-4")
    sh("cp program twin; dwz -m common -M common program twin", tmp_path)
    assert WITH_INLINES in stacks.longest_sleep(tmp_path, program)
    sh("rm common; mkfifo common", tmp_path)
    assert ";main;outer;inner;" in stacks.longest_sleep(tmp_path, program)


def test_minidebuginfo(tmp_path, program):
    sh("objcopy --only-keep-debug program mini; strip -g mini; xz mini; strip program;"
       "objcopy --add-section .gnu_debugdata=mini.xz program", tmp_path)
    assert ";main;outer;inner;" in stacks.longest_sleep(tmp_path, program)


@pytest.fixture
def server(tmp_path, program):
    """A debuginfod that has the program's debug file, and stalls while `answer` is clear."""
    wanted = f"/buildid/{stacks.build_id(program)}/debuginfo"
    sh(SPLIT, tmp_path)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            mock.requests.append(self.path)
            mock.answer.wait()
            body = (tmp_path / "program.debug").read_bytes() if self.path == wanted else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.answer = [], threading.Event()
        mock.env = {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
                    "DEBUGINFOD_URLS": f"http://127.0.0.1:{mock.server_port}"}
        threading.Thread(target=mock.serve_forever, args=[0.05]).start()
        yield mock
        mock.answer.set()
        mock.shutdown()


def test_debuginfod_only_when_configured(tmp_path, program, server):
    server.answer.set()
    unset = {**server.env, "DEBUGINFOD_URLS": ""}
    assert ";main;" not in stacks.longest_sleep(tmp_path, program, env=unset)
    assert not (tmp_path / "cache").exists()
    assert WITH_INLINES in stacks.longest_sleep(tmp_path, program, env=server.env)
    asked = len(server.requests)
    assert WITH_INLINES in stacks.longest_sleep(tmp_path, program, env=server.env)
    assert len(server.requests) == asked


def test_a_stalled_debuginfod_is_given_up(tmp_path, program, server):
    _, folded = stacks.record(tmp_path, program, env=server.env)
    assert any(path.startswith("program+0x") for path in stacks.sleeps(folded))
    assert any("debuginfod-find debuginfo" in text and str(program) in text
               for text in tool.report(tmp_path / "stacks.data")["warnings"])


def test_recording_goes_on_until_debuginfod_answers(tmp_path, program, server):
    """The server holds its answer until a later program's frames are in the file."""
    data, script = tmp_path / "data", f"{program}; {CALL_PATHS} threaded >&2; read _"
    with live.record(data, "sh", "-c", script, env=server.env) as recording:
        recording.wait_for("thread_main")
        recording.wait_for("program+0x")
        server.answer.set()
        recording.wait_for(WITH_INLINES)
        recording.resume()
    assert not [path for path in stacks.sleeps(tool.folded(data, "thread")) if "program+" in path]
    assert not any("debuginfod" in text for text in tool.report(data)["warnings"])


def test_vdso_and_kernel(tmp_path):
    tool.record(tmp_path / "data", CALL_PATHS, "ask_time", 300)
    rows = tool.report(tmp_path / "data")["rows"]
    assert [row for row in rows if row["dso"] == "[vdso]" and row["sym"] != "[unknown]"]
    folded = tool.folded(tmp_path / "data", "cpu")
    assert tool.time_under(folded, "main", "ask_time") > 0.9 * sum(ns for _, ns in folded)
    _, folded = stacks.record(tmp_path, CALL_PATHS, "outer")
    frames, _ = max((stack for stack in folded if "clock_nanosleep" in stack[0]),
                    key=lambda stack: stack[1])
    assert "do_nanosleep_[k]" in frames and not any("bpf" in frame for frame in frames)


@pytest.mark.parametrize("change", ["rm program", "mv other program"])
def test_a_binary_that_goes_while_it_runs(tmp_path, change):
    """The recorder is stopped from before the exec until the file has gone."""
    source = UNTIL_RESUMED.replace("{ outer();", f'{{ system("{change}; echo $PPID"); outer();')
    stacks.build(tmp_path / "program", "-w", "-include", "stdlib.h", source=source)
    stacks.build(tmp_path / "other", "-Dinner=wrong")
    data, script = tmp_path / "data", "echo $$; read _; exec ./program"
    with live.record(data, "sh", "-c", script, cwd=tmp_path) as recording:
        recording.paused()
        with recording.stopped():
            recording.resume()
            recording.paused()
        recording.wait_for(";main;outer;inner;")
        recording.resume()
    folded = tool.folded(data, "thread")
    assert not tool.time_under(folded, "wrong")
    assert any(";main;outer;inner;" in path for path in stacks.sleeps(folded))


def test_a_report_needs_only_the_recording(tmp_path, program):
    _, before = stacks.record(tmp_path, program)
    program.unlink()
    assert tool.folded(tmp_path / "stacks.data", "thread") == before
    assert tool.time_under(before, "middle")


def test_another_mount_namespace(tmp_path):
    """The binary and its debug file exist only inside, and outside another has the same path."""
    (tmp_path / "mnt").mkdir()
    stacks.build(tmp_path / "mnt/program", "-Dinner=wrong")
    inside = "mount -t tmpfs none mnt; cp program program.debug mnt; exec mnt/program"
    stacks.build(tmp_path / "program", "-g", source=UNTIL_RESUMED)
    sh(f"{SPLIT}; objcopy --add-gnu-debuglink=program.debug program", tmp_path)
    data = tmp_path / "data"
    with live.record(data, "unshare", "-m", "sh", "-ec", inside, cwd=tmp_path) as recording:
        recording.wait_for(WITH_INLINES)
        recording.resume()
    folded = tool.folded(data, "thread")
    assert not tool.time_under(folded, "wrong")
    assert any(WITH_INLINES in path for path in stacks.sleeps(folded))
