"""oarlock run on this host: what reaches the ranks, the user and the output."""

import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from jobs import AWKWARD_WORDS, Jobs, eventually, files_in, greetings, sorted_lines

GPU_PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((section(".nv_fatbin"), used)) static const char kernels[] = "";
int main(void) { printf("%s %s\\n", getenv("OARLOCK_RANK"), getenv("CUDA_VISIBLE_DEVICES")); }
"""


@pytest.fixture
def jobs(oarlock):
    return Jobs(oarlock)


def test_an_mpi_program_gets_its_own_mpi(jobs, probe):
    result = jobs.run("-n", 3, "--", probe)
    assert sorted_lines(result) == greetings(3)
    assert result.stderr == f"oarlock: job {jobs.last_record()['id']}\n"


def test_an_mpich_that_would_make_every_copy_rank_0_is_refused(jobs, compile_c):
    linked = ["-Wl,--no-as-needed", f"-Wl,-rpath,{jobs.folder}", "-L."]
    compile_c("libpmix.so.2", "", "-shared")
    compile_c("libmpich.so.12", "", "-shared", *linked, "-l:libpmix.so.2")
    program = compile_c("solver", "int main(void) {}", *linked, "-l:libmpich.so.12")
    assert "built for PMIx" in jobs.run("-n", 2, program, code=125).stderr


def test_open_mpi_takes_the_excluded_networks_of_a_users_file(jobs, probes):
    (jobs.folder / ".openmpi").mkdir()
    lists = "oob_tcp_if_exclude = docker0\nbtl_tcp_if_exclude=docker0\nbtl = self,tcp\n"
    (jobs.folder / ".openmpi/mca-params.conf").write_text(lists)
    result = jobs.run("-n", 2, probes("openmpi"), env={"HOME": str(jobs.folder)})
    assert sorted_lines(result) == greetings(2)


def test_ranks_share_one_file_through_mpi_io(jobs, probe):
    jobs.run("-n", 3, "--output-dir", "out", "--", probe, "write", "{output}")
    assert files_in(jobs.folder / "out") == {"together": "012", "_SUCCESS": ""}


@pytest.mark.parametrize("sent", [signal.SIGUSR1, signal.SIGUSR2])
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_the_launcher_outlives_a_signal_that_slurm_sends_to_a_whole_step(jobs, probes, mpi, sent):
    script = f"echo up; until [ -e go ]; do sleep 0.1; done; exec {probes(mpi)}"
    client = jobs.start("-n", 2, "--mpi", mpi, "--grace", 0, "--", "sh", "-c", script, lines=2)
    launchers = jobs.processes(lambda words, _: re.match(rb"[^\0]*(mpirun|mpiexec|hydra)", words))
    assert launchers
    for process in launchers:
        os.kill(process, sent)
    (jobs.folder / "go").touch()
    jobs.finish(client, 0)


def test_ranks_stay_on_this_host_inside_an_allocation(jobs, probe):
    allocation = {"SLURM_JOBID": "1", "SLURM_NODELIST": "localhost", "SLURM_TASKS_PER_NODE": "1"}
    assert sorted_lines(jobs.run("-n", 3, probe, env=allocation)) == greetings(3)


def test_a_plain_program_runs_as_copies(jobs):
    script = 'echo {rank} {ranks} {host_ranks} {{rank}} "$OARLOCK_RANK" "$GREETING" "$PWD"'
    result = jobs.run("-n", 2, "--env", "GREETING=a=b c", "--tag", "--", "sh", "-c", script)
    expected = [f"[{n}] {n} 2 2 {{rank}} {n} a=b c {jobs.folder}" for n in (0, 1)]
    assert sorted_lines(result) == expected


@pytest.mark.parametrize("flags", [["--"], ["--mpi", "openmpi", "--"], ["--mpi", "mpich"]])
def test_arguments_pass_byte_for_byte(jobs, flags):
    words = [*AWKWARD_WORDS, "w" * 100_000]
    jobs.run(*flags, "sh", "-c", 'printf "[%s]" "$@" >words', "sh", *words)
    assert (jobs.folder / "words").read_bytes() == b"".join(b"[%s]" % os.fsencode(w) for w in words)


@pytest.mark.parametrize("flags", [[], ["--mpi", "auto"]])
def test_standard_input_reaches_rank_zero_and_output_comes_back_whole(jobs, flags):
    data = os.urandom(5_000_000)
    result = subprocess.run(
        jobs.oarlock.command(*jobs.words("-n", 2, *flags, "--", "cat")),
        env=jobs.oarlock.env,
        input=data,
        capture_output=True,
    )
    assert result.returncode == 0
    assert result.stdout == data


def test_lines_of_several_megabytes_do_not_mix(jobs):
    code = "import os\nfor size in (3, 1, 5): print(os.environ['OARLOCK_RANK'] * (size << 20))"
    lines = jobs.run("-n", 3, "--", sys.executable, "-c", code).stdout.splitlines()
    found = sorted((*set(line), len(line)) for line in lines)
    assert found == [(rank, size << 20) for rank in "012" for size in (1, 3, 5)]


def test_lines_of_different_ranks_do_not_mix(jobs):
    result = jobs.run("-n", 4, "--", "sh", "-c", "seq -f '{rank} %g' 50000")
    assert sorted_lines(result) == sorted(f"{r} {n}" for r in range(4) for n in range(1, 50001))


def test_a_closed_output_ends_the_job_quietly(jobs):
    client = jobs.start("--", "yes", lines=1)
    client.stdout.close()
    assert client.wait(60) == 141
    assert client.stderr.read() == ""
    jobs.assert_nothing_is_left()


def test_a_terminal_stays_a_terminal(jobs):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0), open(terminal, "wb") as writer:
        command = jobs.oarlock.command(*jobs.words("--", "test", "-t", "1"))
        assert subprocess.run(command, env=jobs.oarlock.env, stdout=writer).returncode == 0
    jobs.run("--", "test", "-t", "1", code=1)


def test_a_split_file_gives_each_line_to_one_rank(jobs):
    text = "".join(f"{n} {'x' * (n % 97)}\r\n" for n in range(3000)) + "no end"
    (jobs.folder / "lines.txt").write_bytes(text.encode())
    flags = ["-n", 3, "--input", "lines.txt", "--split", "--output-dir", "out"]
    jobs.run(*flags, "--", "cp", "{input}", "{output}/part-{rank}")
    parts = [(jobs.folder / f"out/part-{rank}").read_bytes().decode() for rank in range(3)]
    assert "".join(parts) == text
    assert all(part.endswith("\r\n") for part in parts[:2])
    assert max(map(len, parts)) - min(map(len, parts)) < 250


def test_an_input_without_its_placeholder_is_found_by_its_name(jobs):
    (jobs.folder / "far").mkdir()
    for name in ["lines", "far/away"]:
        (jobs.folder / name).write_text("a\nb\n")
    result = jobs.run("-n", 2, "--input", "lines", "--split", "--tag", "cat", "lines")
    assert sorted_lines(result) == ["[0] a", "[1] b"]
    assert jobs.run("--input", "far/away", "cat", "away").stdout == "a\nb\n"


def test_a_split_folder_is_dealt_by_whole_files(jobs):
    (jobs.folder / "in/day=1").mkdir(parents=True)
    for name, text in {"big": "aaaa\n", "day=1/a": "b\n", "c": "c\n", "_SUCCESS": "no\n"}.items():
        (jobs.folder / "in" / name).write_text(text)
    script = "echo $(cd {input} && find . -type f | sort)"
    result = jobs.run("-n", 2, "--input", "in/", "--split", "--", "sh", "-c", script)
    assert sorted_lines(result) == ["./big", "./c ./day=1/a"]


def test_new_files_are_gathered_and_clashing_names_all_kept(jobs):
    (jobs.folder / "settings").write_text("given\n")
    script = "mkdir sub; cat settings >sub/same.tar.gz; echo {rank} >same; echo own >own-{rank}"
    result = jobs.run("-n", 2, "--file", "settings", "--output-dir", "a/out", "sh", "-c", script)
    assert files_in(jobs.folder / "a/out") == {
        **{f"sub/same.rank{rank}.tar.gz": "given\n" for rank in (0, 1)},
        **{f"same.rank{rank}": f"{rank}\n" for rank in (0, 1)},
        **{f"own-{rank}": "own\n" for rank in (0, 1)},
        "_SUCCESS": "",
    }
    assert "4 files had clashing names" in result.stderr


def test_force_replaces_an_output_only_on_success(jobs):
    jobs.run("--output-dir", "out", "--", "touch", "first")
    jobs.run("--output-dir", "out", "--force", "--", "false", code=1)
    assert set(files_in(jobs.folder / "out")) == {"first", "_SUCCESS"}
    jobs.run("--output-dir", "out", "--force", "--", "touch", "second")
    assert set(files_in(jobs.folder / "out")) == {"second", "_SUCCESS"}
    assert [path.name for path in jobs.folder.glob("out*")] == ["out"]


def test_ranks_that_fill_the_host_get_cores_of_their_own(jobs):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    assert len(cpus) == 2
    taskset = ["taskset", "-c", ",".join(map(str, cpus))]

    def masks(*flags):
        show = "import os; print(sorted(os.sched_getaffinity(0)))"
        return sorted_lines(jobs.run(*flags, "--", "python3", "-c", show, prefix=taskset))

    assert masks("-n", 2) == sorted(str([cpu]) for cpu in cpus)
    assert masks("-n", 2, "--bind", "none") == [str(cpus)] * 2
    assert masks("-n", 3) == [str(cpus)] * 3


def test_thread_counts_follow_the_share_unless_the_user_set_them(jobs):
    show = ["--threads", 6, "--", "sh", "-c", "echo $OMP_NUM_THREADS $MKL_NUM_THREADS $MC_CORES"]
    assert jobs.run(*show).stdout == "6 6 1\n"
    assert jobs.run(*show, env={"OMP_NUM_THREADS": "2"}).stdout == "2 2 3\n"
    assert jobs.run("--env", "MC_CORES=3", *show).stdout == "2 2 3\n"
    assert jobs.run("--env", "MKL_NUM_THREADS=1", *show).stdout == "6 1 1\n"


def test_a_gpu_program_gets_a_gpu_for_each_rank(jobs, compile_c, fake_gpus):
    program = compile_c("kernels", GPU_PROGRAM)
    assert sorted_lines(jobs.run("-n", 2, program, env=fake_gpus)) == ["0 0", "1 1"]
    visible = {**fake_gpus, "CUDA_VISIBLE_DEVICES": "3,1,0,2"}
    assert sorted_lines(jobs.run("-n", 2, "--gpus", 2, program, env=visible)) == ["0 3,1", "1 0,2"]
    assert "too few to give rank 4" in jobs.run("-n", 5, program, env=fake_gpus, code=125).stderr
    twice = {**fake_gpus, "CUDA_VISIBLE_DEVICES": "1,1"}
    assert "both given GPU 1" in jobs.run("-n", 2, program, env=twice, code=125).stderr


def test_a_users_own_gpu_numbers_keep_cudas_order(jobs, fake_gpus):
    def order(**variables):
        script = "echo ${CUDA_DEVICE_ORDER:-usual}"
        return jobs.run("--gpus", 1, "sh", "-c", script, env=fake_gpus | variables).stdout.strip()

    assert order() == "PCI_BUS_ID"
    assert order(CUDA_VISIBLE_DEVICES="2,0") == "usual"
    assert order(CUDA_VISIBLE_DEVICES="2,0", CUDA_DEVICE_ORDER="PCI_BUS_ID") == "PCI_BUS_ID"


def test_closed_gpus_are_passed_over_and_mig_instances_count_as_gpus(jobs, compile_c, fake_gpus):
    program = compile_c("kernels", GPU_PROGRAM)
    shown = sorted_lines(jobs.run("-n", 4, program, env={**fake_gpus, "FAKE_NVML_SHARED": "1"}))
    assert shown == ["0 GPU-1", "1 MIG-20", "2 MIG-22", "3 GPU-3"]


def test_a_dry_run_prints_the_plan_and_runs_nothing(jobs, probes, compile_c):
    def plan(*args):
        return jobs.run("--dry-run", "-n", 2, *args).stdout

    assert ": plain\n" in plan("touch", "ran")
    assert ": GPU\n" in plan(compile_c("kernels", GPU_PROGRAM))
    assert ": MPI (mpich)\n" in plan(probes("mpich"))
    assert "--host localhost:2" in plan(probes("openmpi"))
    assert not (jobs.folder / "ran").exists()
    assert not (jobs.folder / "state").exists()


def test_a_detached_job_is_found_watched_and_cancelled(jobs, fake_gpus):
    script = "echo out {rank}; echo err {rank} >&2; while :; do :; done"
    words = jobs.words("-n", 2, "--gpus", 1, "--detach", "--name", "spin", "sh", "-c", script)
    job = jobs.oarlock.run(*words, env=fake_gpus, stdin=subprocess.DEVNULL).stdout.strip()
    assert eventually(lambda: jobs.record(job)["ranks"][1]["cpu_seconds"] > 0)
    rank = jobs.record(job[-6:])["ranks"][1]
    assert (rank["state"], rank["gpu_percent"], rank["gpu_memory_bytes"]) == (
        "running",
        10,
        1 << 30,
    )
    assert rank["memory_bytes"] > 0
    assert jobs.oarlock.run("status").stdout.splitlines()[1].split()[:2] == [job, "running"]
    assert "last rank is" in jobs.oarlock.run("logs", job, "--rank", 99, code=2).stderr
    logs = jobs.oarlock.run("logs", job, "--rank", 1, "--tag")
    assert (logs.stdout, logs.stderr) == ("[1] out 1\n", "[1] err 1\n")

    follower = jobs.oarlock.start("logs", job, "--follow")
    assert jobs.oarlock.run("cancel", job).stdout == f"job {job} cancelled\n"
    assert "cancelled" in jobs.finish(follower, 143)
    assert [rank["state"] for rank in jobs.record(job)["ranks"]] == ["stopped"] * 2


def test_the_record_tells_the_outcome_and_holds_no_environment(jobs):
    flags = ["--record", "record.json", "--env", "PASSWORD=swordfish"]
    jobs.run(*flags, "--", "sh", "-c", "kill -TERM $$", code=143)
    record = json.loads((jobs.folder / "record.json").read_text())
    keys = ["version", "state", "exit_code", "signal", "attempts", "findings"]
    assert [record[key] for key in keys] == [1, "failed", 143, 15, 1, []]
    assert record == jobs.record(record["id"])
    assert not any("swordfish" in text for text in files_in(jobs.folder).values())


def test_a_job_folder_of_version_1_still_opens(oarlock):
    state = {"OARLOCK_STATE": os.path.dirname(__file__) + "/../fixtures/jobs-v1"}
    (record,) = oarlock.json("status", env=state)["jobs"]
    assert [rank["exit_code"] for rank in record["ranks"]] == [0, 0]
    logs = oarlock.run("logs", record["id"], "--tag", env=state)
    assert sorted_lines(logs) == [f"[{rank}] a\tb\\\\ {rank}" for rank in (0, 1)]


def test_a_workloads_ranks_take_standard_input_only_if_it_is_the_graph(jobs):
    (jobs.folder / "edges").write_text("1 2\n3 4\n")
    command = ["graph", "cc", "-n", 2, "--timeout", "1h"]
    assert jobs.oarlock.json(*command, "-", input="1 2\n")["components"] == 1
    then_cat = ["sh", "-c", '"$@" >/dev/null && cat', "sh"]
    assert jobs.oarlock.run(*command, "edges", prefix=then_cat, input="kept").stdout == "kept"
