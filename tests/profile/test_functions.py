"""The hot functions of live jobs. Each program counts out its own CPU time, as the answer."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from recorded import profiled

PROGRAMS = Path(__file__).with_name("programs")

PYTHON = """\
import json, multiprocessing, threading, time
def heavy(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        json.dumps(list(range(9000)), indent=1)
def light(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2_000_000): pass
        rest()
def rest():
    time.sleep(0.03)
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(heavy, [1, 1])
    time.sleep(0.3)
thread = threading.Thread(target=light, args=[1])
thread.start()
thread.join()
"""

R = """\
now <- function() sum(proc.time()[1:2])
forked <- function(seconds) {
  end <- now() + seconds
  while (now() < end) {
    sort(runif(1e5))
  }
}
remote <- function(seconds, now) {
  end <- now() + seconds
  while (now() < end) {
    for (i in 1:1e5) sqrt(i)
  }
}
invisible(parallel::mclapply(c(0.6, 0.6), forked, mc.cores = 2))
workers <- parallel::makeCluster(2, master = "127.0.0.1")
invisible(parallel::clusterCall(workers, remote, 0.4, now))
parallel::stopCluster(workers)
make <- function(x) {
  # A remark.
  function(y) x[, 1]  +  y
}
print(make)
cat(deparse(make(1), control = "useSource"), format(make), sys.nframe())
"""


def functions_of(oarlock, language):
    found = oarlock.json("report", "record.json")["functions"]
    return {each["name"]: each for each in found if each["language"] == language}


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
def test_native_functions_of_all_ranks_threads_and_children(oarlock, folder, flags):
    source = PROGRAMS / "nested.cpp"
    subprocess.run(["c++", "-O2", "-g", *flags, source, "-o", folder / "nested"], check=True)
    record = profiled(oarlock, "-n", 2, "--mpi", "none", "--", "./nested")
    functions = functions_of(oarlock, "native")
    for name, seconds in [("work::heavy", 6 * 0.45), ("work::light", 6 * 0.15)]:
        assert functions[name]["seconds"] == pytest.approx(seconds, rel=0.35)
    heavy = functions["work::heavy"]
    assert "volatile" in Path(heavy["file"]).read_text().splitlines()[heavy["line"] - 1]

    # Without frame pointers, only the unwinder finds the callers.
    [stacks] = record["profile"][0]["stacks"]
    path, callers = [], set()
    for call in stacks["calls"]:
        path[call["depth"] :] = [call["name"]]
        if call["name"] == "work::heavy":
            callers.add(tuple(path))
    assert ("nested", "main", "work::outer", "work::heavy") in callers
    assert {each[-2] for each in callers} == {"work::outer"}
    summary = oarlock.run("report", "record.json", "--output", "page.html").stdout
    assert f"nested.cpp:{heavy['line']}" in summary
    assert "Flame graph of native code" in (folder / "page.html").read_text()


def test_every_rank_is_sampled(oarlock, folder):
    for rank in range(12):
        shutil.copy("/bin/bash", folder / f"rank{rank}")
    script = 'exec ./rank$OARLOCK_RANK -c "for ((i = 0; i < 100000; ++i)); do :; done"'
    record = profiled(oarlock, "-n", 12, "--mpi", "none", "--", "sh", "-c", script)
    names = {call["name"] for call in record["profile"][0]["stacks"][0]["calls"]}
    assert {f"rank{rank}" for rank in range(12)} <= names


def test_samples_that_a_stopped_sampler_lost_are_reported(oarlock):
    source = """
import os, signal, time
os.kill(os.getppid(), signal.SIGSTOP)
while time.process_time() < 1.5: pass
os.kill(os.getppid(), signal.SIGCONT)
"""
    [task] = profiled(oarlock, "--mpi", "none", "--", sys.executable, "-c", source)["profile"]
    assert task["missing"] == ["some time in native functions: the sampler fell behind"]
    assert profiled(oarlock, "--", "true")["profile"][0]["missing"] == []


def test_where_perf_events_are_forbidden_it_says_so_and_samples_python(oarlock, folder):
    subprocess.run(["cc", PROGRAMS / "without_perf.c", "-o", folder / "without"], check=True)
    source = "import time\ndef spin():\n  while time.process_time() < 0.6: pass\nspin()"
    words = ["run", "--profile", "--record", "record.json", "--", sys.executable, "-c", source]
    options = {"cwd": folder, "env": oarlock.env, "capture_output": True, "text": True}
    result = subprocess.run(["./without", oarlock.program, *words], check=True, **options)
    assert "the kernel forbids perf events" in result.stderr
    assert list(functions_of(oarlock, "Python")) == ["spin"]


def test_pythons_functions_in_workers_and_threads_and_not_their_sleeps(oarlock, folder):
    (folder / "main.py").write_text(PYTHON)
    profiled(oarlock, "--", sys.executable, "main.py")
    functions = functions_of(oarlock, "Python")
    heavy = functions["heavy"]
    assert (Path(heavy["file"]).name, heavy["line"], heavy["callee"]) == ("main.py", 5, "dumps")
    assert heavy["seconds"] == pytest.approx(2, rel=0.3)
    assert functions["light"]["seconds"] > 2 * functions.get("rest", {"seconds": 0})["seconds"]
    assert not any("ython" in each["library"] for each in functions_of(oarlock, "native").values())


def test_pythons_own_profilers_see_only_the_program(oarlock):
    source = """
import cProfile, pstats, signal, sys, threading, time
assert signal.getitimer(signal.ITIMER_PROF) == (0, 0) and threading.active_count() == 1
ticks = []
signal.signal(signal.SIGPROF, lambda *_: ticks.append(1))
signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
sys.setswitchinterval(0.02)
with cProfile.Profile() as profile:
    while len(ticks) < 30: pass
signal.setitimer(signal.ITIMER_PROF, 0)
stats = pstats.Stats(profile).stats
seen = {name: use[1] for (file, _, name), use in stats.items() if "sitecustomize" in file}
# From 3.12 on it sees all threads, and a sample may have been under way.
assert seen.get("sample", 0) <= 1 if sys.version_info >= (3, 12) else not seen
assert sys.getswitchinterval() == 0.02
"""
    assert profiled(oarlock, "--", sys.executable, "-c", source)["exit_code"] == 0


@pytest.mark.cluster
@pytest.mark.ci
def test_rs_functions_in_both_kinds_of_worker_and_the_same_output(oarlock, folder):
    (folder / "my model.R").write_text(R)
    words = ["--", "Rscript", "my model.R"]
    said = oarlock.run("run", "--profile", "--record", "record.json", *words).stdout
    assert said == oarlock.run("run", *words).stdout
    functions = functions_of(oarlock, "R")
    for name, seconds, line, callee in [("forked", 1.2, 5, "sort"), ("remote", 0.8, 11, "")]:
        found = functions[name]
        assert (found["file"], found["line"], found["callee"]) == ("my model.R", line, callee)
        assert found["seconds"] == pytest.approx(seconds, rel=0.35)


@pytest.mark.cluster
@pytest.mark.ci
def test_a_programs_own_rprof_goes_on_across_a_fork(oarlock, folder):
    source = """
        spin <- function(...) for (i in 1:1e7) sqrt(i)
        Rprof("own.out", interval = 0.02)
        invisible(parallel::mclapply(1:2, spin, mc.cores = 2))
        later <- function() spin()
        later()
        Rprof(NULL)
    """
    (folder / "own.R").write_text(source)
    profiled(oarlock, "--", "Rscript", "own.R")
    own = (folder / "own.out").read_text()
    assert own.count("sample.interval=") == 1 and '"spin" "later"' in own


UNDISTURBED = {
    "finalizers stay on its thread": """
import gc, threading, time
others = []
class Node:
    def __init__(self): self.me, self.local = self, threading.local()
    def __del__(self): threading.get_ident() == threading.main_thread().ident or others.append(1)
gc.set_threshold(10)
while time.process_time() < 1.5: Node()
assert not others and gc.isenabled()
""",
    "a thread's fork ends": """
import os, threading
threading.Thread(target=lambda: (child := os.fork()) and os.waitpid(child, 0)).start()
""",
    "mocks are not called": """
from time import process_time
from unittest import mock
with mock.patch("time.monotonic") as clock, mock.patch("os.open") as opening:
    while process_time() < 0.5: pass
assert not clock.called and not opening.called
""",
}


@pytest.mark.parametrize("source", UNDISTURBED.values(), ids=UNDISTURBED)
def test_python_runs_as_it_would(oarlock, source):
    assert profiled(oarlock, "--", sys.executable, "-c", source)["exit_code"] == 0


def test_short_workers_and_long_calls_that_keep_the_lock_count(oarlock):
    source = """
import os, time
def first(): sum(map(abs, range(20_000_000)))
def second(): sum(map(abs, range(20_000_000)))
def brief():
    while time.process_time() < 0.15: pass
first()
second()
for _ in range(6):
    os.wait() if os.fork() else os._exit(brief() or 0)
"""
    profiled(oarlock, "--", sys.executable, "-c", source)
    assert {"first", "second", "brief"} <= functions_of(oarlock, "Python").keys()


@pytest.mark.cluster
@pytest.mark.ci
def test_an_r_script_that_inspects_its_code_sees_no_change(oarlock, folder):
    source = """
        spin <- function(x) {
          while (sum(proc.time()[1:2]) < 1) for (i in 1:1e5) sqrt(i)
          stopifnot(identical(match.call(), sys.call()))
        }
        outer <- function() {
          spin(x = 1)
        }
        outer()
    """
    (folder / "own.R").write_text(source)
    profiled(oarlock, "--", "Rscript", "own.R")
    assert functions_of(oarlock, "R")["spin"]["line"] == 2
