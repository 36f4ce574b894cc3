# SPDX-License-Identifier: GPL-2.0-only
"""The command whatif, and the verdict's savings, on schedules whose answers are known."""

import json

import pytest
from pytest import approx

from support import synth, tool
from support.profiles import three_phases
from support.synth import MS, US, Schedule

LIBC = "@/lib/libc.so.6"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plan.data"


def arms(own=850, other=1000, tail=400, **options):
    plan = Schedule(**options)
    main = plan.thread("main", root=True)
    worker = plan.thread("worker", main).run(other * MS, "start;scale;blur").exit()
    main.run(own * MS, "main;index").wait_for(worker, "main;join").run(tail * MS, "main;pack")
    main.exit()
    return plan


def test_changes_apply_with_callees_and_together(path):
    arms().write(path)
    assert tool.predict(path, "scale") == tool.predict(path, "blur=15") == 1250 * MS
    assert tool.predict(path, "index") == tool.predict(path, "join") == 1400 * MS
    assert tool.predict(path, "scale=50", "index=50%") == 900 * MS
    assert tool.predict(path, "pack=50", "pack=50") == 1100 * MS
    assert tool.predict(path, "comm:main") == 1000 * MS
    assert tool.predict(path, "pack=12,5") == tool.predict(path, " pack = 12.5 ") == 1350 * MS
    assert tool.whatif(path, "--cpus", 1)["predicted_ns"] == 2250 * MS


def test_the_text_names_the_range_and_the_next_limit(path):
    lines = tool.run("whatif", arms().write(path), "--faster", "scale").stdout.splitlines()
    assert lines[0] == "1.40 s elapsed on 4 CPUs. Replayed unchanged it takes 1.40 s (+0.0%)."
    assert lines[2].startswith("With 100% less time in scale: 1.25 s (1.2")
    assert lines[3] == "That saves 150 ms, or 11%. What then holds the run up most is index (main)."
    assert "join mostly waits for other" in tool.run("whatif", path, "--faster", "join").stdout


def test_without_a_change_it_lists_candidates_and_cpus(path):
    answer = tool.whatif(arms().write(path))
    found = {each["name"]: [step["predicted_ns"] // MS for step in each["predictions"]]
             for each in answer["candidates"]}
    assert found["pack"] == [1300, 1200, 1000] and found["blur"] == [1250] * 3
    assert [*found][0] in ("pack", "comm:main") and "index" not in found
    assert [(each["cpus"], each["predicted_ns"] // MS) for each in answer["scaling"]] == \
        [(1, 2250), *((2**power, 1400) for power in range(1, 7))]
    for name in found:
        assert tool.predict(path, name) // MS == found[name][-1]
        assert f"  {name}\n" in tool.run("whatif", path).stdout


def test_the_verdict_ranks_by_saving_and_names_what_only_helps_together(path):
    verdict = tool.report(arms().write(path))["verdict"]
    assert [(fix["sym"], fix["saving_ns"] // MS) for fix in verdict["fixes"]] == \
        [("pack", 400), ("blur", 150)]
    assert [fix["sym"] for fix in verdict["together"]["fixes"]] == ["blur", "index"]
    assert verdict["together"]["saving_ns"] == 1000 * MS
    assert verdict["combined_saving_ns"] == 550 * MS
    text = tool.run("report", path).stdout
    assert "but 1.00 s (71%) together: parallel code in blur" in text and "overlap" not in text


def test_three_equal_arms_give_no_single_fix(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    threads = [plan.thread(name, main).wait(ms * MS, f"{name};nap").exit()
               for name, ms in (("a", 996), ("b", 998), ("c", 1000))]
    for thread in threads:
        main.wait_for(thread, "main;join")
    main.exit()
    verdict = tool.report(plan.write(path))["verdict"]
    assert not verdict["fixes"] and "together" in verdict["summary"]
    assert (len(verdict["together"]["fixes"]), verdict["together"]["saving_ns"]) == (3, 1000 * MS)


def test_savings_that_overlap_are_said_to(path):
    plan = Schedule(cpus=1)
    main = plan.thread("main", root=True)
    worker = plan.thread("worker", main).queue(400 * MS, "start").run(400 * MS, "second").exit()
    main.run(400 * MS, "first").wait_for(worker, "join").exit()
    assert "The savings overlap: all of these fixes would save 800 ms (100%)." in \
        tool.run("report", plan.write(path)).stdout


def test_a_thread_beside_the_path_has_slack(path):
    threads = tool.report(arms(own=1000, other=700).write(path))["threads"]
    assert {each["comm"]: each["slack_ns"] for each in threads} == {"main": 0, "worker": 300 * MS}


def test_a_window_gives_the_savings_within_it(path):
    fixes = tool.report(arms().write(path), "--time", "1.1,1.2")["verdict"]["fixes"]
    assert [(fix["sym"], fix["saving_ns"]) for fix in fixes] == [("pack", 100 * MS)]


def test_classes_and_resources(path):
    plan = Schedule()
    main = plan.thread("main", root=True)
    holder = plan.thread("holder", main).wait(300 * MS, "hold").run(MS, "release")
    main.wait_for(holder, f"get;pthread_mutex_lock{LIBC}", lock=0x40)
    main.wait(200 * MS, "query", "net", "postgres").wait(100 * MS, "save", "io", "interrupt")
    main.run(MS, "end").queue(50 * MS, "end").run(MS, "end").exit()
    holder.wait_for(main, "idle").exit(killed=True)
    plan.write(path)
    for name, saving in {"class:io": 100, "class:net=50": 100, "resource:postgres": 200,
                         "class:cpu": 50, "class:cpu=50": 25, "class:sleep": 300, "get": 0}.items():
        assert tool.predict(path, name) == (653 - saving) * MS, name
    assert tool.predict(path, "resource:0x40") == tool.predict(path, "class:lock") == 352 * MS


def test_the_only_program_is_no_candidate(path):
    plan = Schedule()
    shell = plan.thread("sh", root=True)
    job = plan.thread("job", shell, fork=True).run(500 * MS, "main;crunch").exit()
    shell.wait_for(job, "waitpid", kind="child").run(MS, "main").exit()
    assert [each["name"] for each in tool.whatif(plan.write(path))["candidates"]] == ["crunch"]


@pytest.mark.parametrize("flush_ms, kernel_goes", [(400, True), (10, False)])
def test_the_kernel_may_have_less_to_do_for_less_io(path, flush_ms, kernel_goes):
    plan = Schedule()
    main = plan.thread("main", root=True).run(200 * MS, "main").run(200 * MS, "main;allocate_[k]")
    main.wait(flush_ms * MS, "flush", "io", "interrupt").run(MS, "main").exit()
    answer = tool.whatif(plan.write(path), "--faster", "flush")
    assert answer["predicted_ns"] == 401 * MS and answer["low_ns"] > 150 * MS
    assert answer["low_ns"] <= 201 * MS if kernel_goes else answer["low_ns"] > 350 * MS


@pytest.mark.parametrize("typed, sym", [
    ("convert", "convert(int)"), ("parse", "parse.isra.0"), ("A::operator=", "A::operator="),
    ("operator==(A, A)=100", "operator==(A, A)"), ("comm::send", "comm::send"), ("größe", "größe")])
def test_names_as_people_type_them(path, typed, sym):
    plan = Schedule()
    plan.thread("main", root=True).run(60 * MS, ["main", sym]).run(40 * MS, "main;parser").exit()
    assert tool.predict(plan.write(path), typed) == 40 * MS


@pytest.mark.parametrize("options, status, words", [
    ("--faster pakc", 1, "no function 'pakc'; did you mean 'pack'?"),
    ("--faster worker", 1, "did you mean 'comm:worker'?"),
    ("--faster comm:wroker", 1, "did you mean 'comm:worker'?"),
    ("--faster class:disk", 1, "'class:io'"),
    ("--faster resource:/etc/passwd", 1, "no resource"),
    ("--faster nothing_like_it", 1, "but has '"),
    ("--faster pack=101", 2, "from 0 to 100"), ("--faster pack=-1", 2, "from 0 to 100"),
    ("--faster pack=2x", 2, "twice as fast is 50"), ("--faster pack=nan", 2, "from 0 to 100"),
    ("--faster pack=", 2, "from 0 to 100"), ("--faster =5", 2, "needs a name"),
    ("--cpus 0", 2, "from 1 to"), ("--cpus two", 2, "from 1 to"), ("other.data", 2, "unexpected"),
])
def test_bad_questions(path, options, status, words):
    done = tool.run("whatif", "-i", arms().write(path), *options.split(), status=status)
    assert words in done.stderr and not done.stdout


def test_a_recording_that_was_cut_short_says_so(path):
    arms().write(path, chunk_ns=500 * MS)
    path.write_bytes(path.read_bytes()[:-100])
    done = tool.run("whatif", path, "--faster", "scale", "--json")
    answer = json.loads(done.stdout)
    assert "cut short" in done.stderr and "cut short" in answer["assumptions"][0]
    assert not answer["complete"] and answer["elapsed_ns"] == approx(1000 * MS, abs=10 * MS)


@pytest.mark.parametrize("features", [synth.SWITCHES, synth.KERNEL_SAMPLES])
def test_without_wakers_the_range_holds_whatever_the_dependencies_were(path, features):
    answer = tool.whatif(arms(features=features).write(path), "--faster", "scale")
    assert answer["low_ns"] <= 400 * MS and answer["high_ns"] >= 1400 * MS
    assert "unknown who waited for whom" in answer["assumptions"][0]


def test_a_command_that_narrows_its_affinity_has_fewer_cpus(path):
    plan = Schedule(cpus=8)
    main = plan.thread("main", root=True)
    worker = plan.thread("worker", main).queue(400 * MS, "start").run(400 * MS, "second").exit()
    main.run(400 * MS, "first").wait_for(worker, "join").exit()
    assert tool.whatif(plan.write(path), "--faster", "first=0")["cpus"] == 1
    assert tool.whatif(path, "--cpus", 2)["predicted_ns"] == 400 * MS


def test_an_idle_pool_holds_nothing_up(path):
    assert tool.predict(three_phases().write(path), "rest", "serial=50") == 150 * MS


@pytest.mark.parametrize("logged", [False, True])
def test_short_hand_offs(path, logged):
    """With only their sums, the answer is still close, and is said to be less sure."""
    plan = Schedule(period=331 * US, threshold=MS, logged=logged)
    client = plan.thread("client", root=True)
    server = plan.thread("server", client)
    for _ in range(2000):
        server.wait_for(client.run(60 * US, "ask"), "listen", "pipe").run(140 * US, "answer")
        client.wait_for(server, "read", "pipe")
    server.exit()
    client.exit()
    for change, truth in {"answer=50": 260, "answer": 120, "ask": 280}.items():
        answer = tool.whatif(plan.write(path), "--faster", change)
        assert answer["replayed_ns"] == approx(400 * MS, rel=0.02)
        assert answer["predicted_ns"] == approx(truth * MS, abs=(4 if logged else 20) * MS)
        assert answer["low_ns"] <= truth * MS <= answer["high_ns"]
        assert any("only by their sum" in text for text in answer["assumptions"]) != logged
