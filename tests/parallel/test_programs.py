"""Whole programs on the parallel library: the examples, their reports, and a quota of one CPU."""

import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest


def run(*command, code=0, input="", **variables):
    result = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **variables},
        input=input,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert result.returncode == code, result.stdout + result.stderr
    return result


def workers_in(statistics):
    return len(re.findall(r"^\d+ +\d", statistics, re.MULTILINE))


def stages_in(trace):
    return {
        event["name"] for event in json.loads(trace.read_text())["traceEvents"] if "dur" in event
    }


def test_the_reduction_gives_the_same_bits_on_any_threads(examples):
    (output,) = {run(examples / "reduce", OARLOCK_THREADS=n).stdout for n in "1237"}
    assert float(output.split()[2]) == pytest.approx(math.pi, abs=1e-13)
    assert output.endswith("837799 takes 524 steps to reach 1\n")


def test_the_pipeline_agrees_with_coreutils(examples):
    numbers = "".join(f"{number**3 + 1}\n" for number in range(3000))
    result = run(examples / "pipeline", input=numbers, OARLOCK_THREADS="4")
    assert result.stdout == run("factor", input=numbers).stdout
    assert re.search(r"^factor .* 3,000 ", result.stderr, re.MULTILINE)


def test_the_pipeline_prints_all_before_a_bad_line_and_nothing_after(examples):
    result = run(examples / "pipeline", input="999999999989\n6\nsix\n8\nten\n", code=1)
    assert result.stdout == "999999999989: 999999999989\n6: 2 3\n"
    assert result.stderr == "not a number: six\n"


def test_a_parent_project_keeps_its_own_settings(tmp_path):
    root = Path(__file__).parents[2]
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(parent CXX)
        add_subdirectory("{root}" oarlock EXCLUDE_FROM_ALL)
        add_executable(reduce "{root}/examples/reduce.cpp")
        target_link_libraries(reduce PRIVATE oarlock::oarlock)
        message("settings: [${{CMAKE_BUILD_TYPE}}${{CMAKE_UNITY_BUILD}}]")
    """)
    assert "settings: []" in run("cmake", "-S", tmp_path, "-B", tmp_path / "b", "-GNinja").stderr
    run("ninja", "-C", tmp_path / "b", f"{root}/examples/reduce.cpp^")


def test_the_launcher_sizes_the_team(examples, oarlock):
    words = ["run", "--threads", 3, "--env", "OARLOCK_STATISTICS=1", "--", examples / "reduce"]
    assert workers_in(oarlock.run(*words).stderr) == 3


def test_each_team_and_rank_of_a_command_writes_its_own_trace(oarlock):
    (oarlock.folder / "g.txt").write_text("".join(f"{v} {v + 1}\n" for v in range(300)))
    oarlock.run("graph", "cc", "g.txt", env={"OARLOCK_TRACE": "one.json"})
    assert {"read", "parse"} <= stages_in(oarlock.folder / "one.json")
    assert "count members" in stages_in(oarlock.folder / "one-2.json")

    oarlock.run("graph", "cc", "g.txt", "-n", 2, env={"OARLOCK_TRACE": "two.json"})
    traces = sorted(oarlock.folder.glob("two*"))
    assert [trace.name for trace in traces] == ["two-rank0.json", "two-rank1.json"]
    assert all(map(stages_in, traces))


def test_a_trace_never_replaces_a_users_file(oarlock):
    graph = oarlock.folder / "g.txt"
    graph.write_text("1 2\n")
    assert (
        "g.txt" in oarlock.run("graph", "cc", graph, env={"OARLOCK_TRACE": "g.txt"}, code=2).stderr
    )
    assert graph.read_text() == "1 2\n"


def test_a_quota_of_one_cpu_gives_one_thread_and_hangs_no_larger_team(examples, oarlock, cpu_group):
    cpu_group.write_text("100000")
    enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cpu_group.parent / "inner/cgroup.procs"]
    assert workers_in(run(*enter, examples / "reduce", OARLOCK_STATISTICS="1").stderr) == 1
    run(*enter, oarlock.program.with_name("parallel_test"), RC_PARAMS="seed=1")


def test_no_team_hangs_on_one_core(oarlock):
    core = min(os.sched_getaffinity(0))
    run("taskset", "-c", core, oarlock.program.with_name("parallel_test"), RC_PARAMS="seed=1")
