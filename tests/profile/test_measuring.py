"""What --profile counts in live jobs. Nothing here asserts on wall time."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from recorded import profiled, ranks_of, total

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLE = Path(__file__).parents[2] / "examples/debian-depends.tsv.gz"


def python(oarlock, source, *flags, **options):
    return profiled(oarlock, *flags, "--", sys.executable, "-c", source, **options)


def compiled(folder, source, *flags, compiler="cc"):
    subprocess.run([compiler, source, "-o", folder / "program", *flags], check=True)
    return folder / "program"


@pytest.fixture
def patterns(mpi, folder):
    return compiled(folder, PROGRAMS / "patterns.c", compiler=f"mpicc.{mpi.flavour}")


def traffic_of(oarlock):
    oarlock.json("report", "record.json", "--traffic", "traffic.json")
    return json.loads((oarlock.folder / "traffic.json").read_text())


def test_bytes_between_ranks_and_collectives_are_exact(oarlock, patterns):
    record = profiled(oarlock, "-n", 4, "--", patterns)
    traffic = traffic_of(oarlock)
    expected = Counter({(rank, (rank + 1) % 4): 3 * 800 + 2 * 40 for rank in range(4)})
    expected += Counter({(2, 0): 120 + 24, (3, 1): 120, (0, 3): 16, (1, 3): 8, (3, 2): 8})
    expected += Counter({(3, 1): 8})
    expected += Counter({(a, b): b + 1 for a in range(4) for b in range(4) if a != b})
    assert {(pair["from"], pair["to"]): pair["bytes"] for pair in traffic["pairs"]} == expected
    assert traffic["pairs"][0] == {"from": 0, "to": 1, "bytes": 2482, "messages": 6}
    world = [0, 1, 2, 3]
    assert sorted(list(each.values()) for each in traffic["collectives"]) == [
        ["MPI_Allgather", world, None, False, 1, 32],
        ["MPI_Allreduce", world, None, False, 1, 8],
        ["MPI_Allreduce", world, None, False, 5, 640],
        ["MPI_Alltoallv", world, None, True, 1, 30],
        ["MPI_Bcast", [2, 0], 0, False, 1, 28],
        ["MPI_Bcast", [3, 1], 1, False, 1, 28],
    ]
    for rank in ranks_of(record):
        calls = {call["name"]: call["calls"] for call in rank["mpi"]["calls"]}
        assert [calls[f"MPI_{name}"] for name in ("Init", "Sendrecv", "Allreduce")] == [1, 3, 6]
    # Four ranks may keep the sampler of stacks from a CPU.
    assert [what for what in record["profile"][0]["missing"] if "native" not in what] == []


def test_an_intercommunicators_messages_count_and_its_collectives_are_missing(oarlock, mpi, folder):
    program = compiled(folder, PROGRAMS / "between_groups.c", compiler=f"mpicc.{mpi.flavour}")
    profiled(oarlock, "-n", 2, "--", program)
    assert traffic_of(oarlock)["pairs"] == [{"from": 0, "to": 1, "bytes": 30, "messages": 1}]
    assert "on an intercommunicator" in oarlock.json("report")["missing"][0]


def test_a_rank_that_is_killed_leaves_its_counts(oarlock, patterns):
    record = profiled(oarlock, "-n", 4, "--", patterns, "die", code=137)
    assert (record["state"], record["signal"]) == ("failed", 9)
    assert {"from": 1, "to": 2, "bytes": 2480, "messages": 5} in traffic_of(oarlock)["pairs"]


def test_a_rank_that_clears_its_preload_is_named_as_missing(oarlock, patterns, mpi):
    profiled(oarlock, "-n", 4, "--mpi", mpi.flavour, "--", "env", "-u", "LD_PRELOAD", patterns)
    assert "without LD_PRELOAD" in oarlock.json("report")["missing"][0]
    assert "no MPI calls" in oarlock.run("report", "--traffic", "traffic.json", code=2).stderr


def test_a_static_program_gives_a_partial_record(oarlock, folder):
    (folder / "empty.c").write_text("int main(void) { return 0; }")
    result = oarlock.run("run", "--profile", compiled(folder, folder / "empty.c", "-static"))
    assert "Not measured: MPI calls and traffic: the program is linked static" in result.stderr


@pytest.mark.parametrize(("script", "code"), [(":", 0), ("kill -SEGV $$", 139)])
def test_a_program_that_ends_or_crashes_at_once_gives_a_record(oarlock, script, code):
    record = profiled(oarlock, "--", "sh", "-c", script, code=code)
    assert (record["findings"], record["efficiency"]["cpus"]) == ([], 1)
    assert ranks_of(record)[0]["minor_faults"] > 0
    oarlock.run("report", "--trace", "trace.json")


def test_a_job_that_times_out_keeps_its_profile(oarlock):
    record = profiled(oarlock, "--timeout", 2, "--", "sleep", 60, code=124)
    assert [worker["name"] for worker in ranks_of(record)[0]["workers"]] == ["sleep"]


def test_thousands_of_children_count_in_full_and_keep_the_record_small(oarlock):
    record = profiled(oarlock, "--", "bash", "-c", "for i in {1..4000}; do : & done; wait")
    assert total(record, "cpu") == pytest.approx(record["ranks"][0]["cpu_seconds"], abs=0.1)
    assert sum(record["profile"][0]["load"]["starts"]) >= 4000
    assert (oarlock.folder / "record.json").stat().st_size < 400_000


def test_an_orphan_in_a_session_of_its_own_counts(oarlock):
    source = """
import os, time
done, doing = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        while time.process_time() < 1: pass
    os._exit(0)
os.close(doing)
os.read(done, 1)
"""
    assert 0.9 < total(python(oarlock, source), "cpu") < 1.5


def test_a_parent_is_known_by_its_orphans_and_not_by_its_errands(oarlock):
    (oarlock.folder / "worker.py").write_text("""
import os, time
while time.process_time() < 0.4: pass
os.system("sleep 0.001")
os.write(int(os.environ["DONE"]), b"x")
""")
    source = """
import os, sys, time
while time.process_time() < 0.8: pass
done, doing = os.pipe()
os.set_inheritable(doing, True)
for _ in range(2):
    os.system(f"DONE={doing} {sys.executable} worker.py &")
os.close(doing)
while os.read(done, 1): pass
"""
    [rank] = ranks_of(python(oarlock, source))
    busy = [worker for worker in rank["workers"] if worker["cpu_seconds"] > 0.1]
    assert busy[0]["is_parent"] and len(busy) == 3
    assert sum(worker["is_parent"] for worker in busy) == 1


def test_forked_workers_share_their_memory(oarlock):
    source = """
import os, time
data = b"x" * (100 << 20)
for _ in range(3):
    if os.fork() == 0:
        time.sleep(1.5)
        os._exit(0)
for _ in range(3): os.wait()
"""
    assert 100 << 20 <= ranks_of(python(oarlock, source))[0]["memory_bytes"] < 200 << 20


def test_disk_and_socket_bytes_are_counted_once(oarlock):
    source = """
import os, socket, time
with open("data", "wb") as file: file.write(bytes(8 << 20))
server = socket.create_server(("127.0.0.1", 0))
near = socket.create_connection(server.getsockname())
far = server.accept()[0]
for _ in range(100):
    near.sendall(bytes(10_000))
    far.recv(10_000, socket.MSG_WAITALL)
time.sleep(3)
"""
    record = python(oarlock, source)
    assert total(record, "socket_bytes") == pytest.approx(1_000_000, abs=100)
    assert 8 << 20 <= ranks_of(record)[0]["written_bytes"] < 16 << 20


def test_a_quota_is_named_with_its_throttled_time(oarlock, cpu_group):
    cpu_group.write_text("20000")
    enter = ["sh", "-c", f'echo 0 >{cpu_group.parent}/inner/cgroup.procs && exec "$@"', "sh"]
    source = "import time\nwhile time.process_time() < 0.3: pass"
    [task] = python(oarlock, source, prefix=enter)["profile"]
    assert (task["quota"], task["quota_file"]) == (0.2, str(cpu_group))
    assert sum(task["load"]["throttled"]) > 0


def test_gpu_use_comes_from_nvml(oarlock, folder):
    source = Path(__file__).parents[1] / "launch/programs/fake_nvml.c"
    compiled(folder, source, "-shared", "-fPIC").rename(folder / "libnvidia-ml.so.1")
    words = ["-n", 4, "--gpus", 1, "--", "sleep", 1]
    record = profiled(oarlock, *words, env={"LD_LIBRARY_PATH": str(folder)})
    last = ranks_of(record)[3]
    assert last["gpu_memory_bytes"] == 3 << 30
    assert sum(last["activity"]["gpu"]) / record["profile"][0]["seconds"] == pytest.approx(
        0.3, 0.02
    )


def test_pythons_collections_count_in_a_forked_worker_and_the_sites_hook_runs(oarlock, folder):
    (folder / "sitecustomize.py").write_text("MARK = 'site'")
    source = """
import gc, os, sitecustomize, time
assert sitecustomize.MARK == "site"
if os.fork() == 0:
    kept, start = [[] for _ in range(20_000)], time.perf_counter()
    for _ in range(300): gc.collect()
    with open("seconds", "w") as file: print(time.perf_counter() - start, file=file)
    os._exit(0)
os.wait()
"""
    record = python(oarlock, source, env={"PYTHONPATH": str(folder)})
    seconds = float((folder / "seconds").read_text())
    assert total(record, "gc") == pytest.approx(seconds, rel=0.3, abs=0.02)


def test_a_signal_during_a_collection_still_raises(oarlock):
    source = """
import gc, signal
def alarm(*_): raise TimeoutError
signal.signal(signal.SIGALRM, alarm)
kept = [[] for _ in range(300_000)]
for _ in range(20):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        for _ in range(200): gc.collect()
        raise SystemExit("the alarm was lost")
    except TimeoutError:
        pass
"""
    assert python(oarlock, source)["exit_code"] == 0


def test_a_process_with_another_mpi_or_its_own_stubs_runs_unmeasured(oarlock, folder):
    (folder / "stub.c").write_text("int MPI_Init(void* a, void* b) { return 7; }")
    compiled(folder, folder / "stub.c", "-shared", "-fPIC").rename(folder / "stub.so")
    (folder / "user.c").write_text(
        "int MPI_Init(void*, void*); int use() { return MPI_Init(0, 0); }"
    )
    compiled(folder, folder / "user.c", folder / "stub.so", "-shared", "-fPIC").rename(
        folder / "user.so"
    )
    source = "import ctypes; assert ctypes.CDLL('./user.so').use() == 7"
    assert ranks_of(python(oarlock, source, "--mpi", "mpich"))[0]["mpi"] is None

    calls = "MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize();"
    (folder / "alone.c").write_text(f"#include <mpi.h>\nint main(void) {{ {calls} }}")
    program = compiled(folder, folder / "alone.c", compiler="mpicc.openmpi")
    record = profiled(oarlock, "--mpi", "mpich", "--", "env", program)
    assert "MPI calls" in record["profile"][0]["missing"][0]


def test_an_isolated_python_is_named_as_missing(oarlock):
    profiled(oarlock, "--", sys.executable, "-I", "-c", "import time; time.sleep(2)")
    assert "Python's garbage collection" in oarlock.json("report")["missing"][0]


def test_a_program_that_only_links_python_is_told_nothing_of_it(oarlock, folder):
    (folder / "unused.c").write_text("int unused(void) { return 0; }")
    library = compiled(folder, folder / "unused.c", "-shared", "-fPIC")
    linked = f"LD_PRELOAD={library.rename(folder / 'libpython3.so')}"
    record = profiled(oarlock, "--", "env", linked, "sleep", 2)
    assert "python" not in ranks_of(record)[0]["runtimes"]
    assert oarlock.json("report")["missing"] == []


@pytest.mark.cluster
def test_rs_collections_count_in_forked_workers(oarlock, folder):
    source = """
        collect <- function(i) {
          before <- gc.time()[[3]]
          kept <- lapply(1:600000, function(i) list(i))
          for (i in 1:2) { gc(); for (j in 1:5000) sqrt(j) }
          gc.time()[[3]] - before
        }
        cat(sum(unlist(parallel::mclapply(1:2, collect, mc.cores = 2))), file = "seconds")
    """
    (folder / "collect.R").write_text(source)
    record = profiled(oarlock, "--", "Rscript", "--vanilla", "collect.R")
    seconds = float((folder / "seconds").read_text())
    assert total(record, "gc") == pytest.approx(seconds, rel=0.2, abs=0.1)
    assert "r" in ranks_of(record)[0]["runtimes"]


def test_a_workload_adds_its_loops_and_cache_and_gives_the_same_answer(oarlock, mpi):
    words = ["graph", "cc", EXAMPLE, "-n", 2, "--mpi", mpi.flavour]
    plain = oarlock.json(*words)
    measured = oarlock.json(*words, "--profile", "--record", "record.json")
    assert measured["components"] == plain["components"]
    for rank in ranks_of(json.loads((oarlock.folder / "record.json").read_text())):
        assert sum(stage["chunks"] for stage in rank["library"]["stages"]) > 0
        assert sum(rank["mpi"]["peers"]["sent_bytes"]) > 0


def test_hooks_load_from_a_folder_with_a_space_and_a_colon(oarlock, patterns, folder):
    build, copy = oarlock.program.parents[1], folder / "a b:c"
    shutil.copytree(build / "lib", copy / "lib", ignore=shutil.ignore_patterns("cuda.so", "*.a"))
    (copy / "bin").mkdir()
    for name in ["oarlock", "oarlock-task"]:
        shutil.copy(build / "bin" / name, copy / "bin")
    oarlock.program = copy / "bin/oarlock"
    assert all(rank["mpi"] for rank in ranks_of(profiled(oarlock, "-n", 4, "--", patterns)))


def test_it_needs_no_root(oarlock, folder):
    (folder / "bin").mkdir()
    for name in ["oarlock", "oarlock-task"]:
        shutil.copy(oarlock.program.with_name(name), folder / "bin")
    oarlock.program = folder / "bin/oarlock"
    folder.chmod(0o777)
    nobody = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}
    script = "head -c 4M /dev/zero >data; sleep 0.5"
    [rank] = ranks_of(profiled(oarlock, "--", "sh", "-c", script, **nobody))
    assert rank["written_bytes"] >= 4 << 20
    assert "sh" in [worker["name"] for worker in rank["workers"]]
