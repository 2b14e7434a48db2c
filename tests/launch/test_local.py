"""The local back end on both real MPIs: what reaches the ranks, the user, and what is left."""

import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def processes_marked(mark):
    """The processes whose environment holds `mark`."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if mark.encode() in path.read_bytes():
                found.append(path.parent)
        except OSError:
            continue
    return found


def shared_files(process):
    lines = Path(f"/proc/{process}/maps").read_text().splitlines()
    return [Path(line.split()[5]) for line in lines if " /dev/shm/" in line]


def test_arguments_and_both_streams_pass_unchanged(mpi):
    words = ["", ":", "-n", "a b", "it's", '"$HOME"', "`id`;*", "x\ny\\", os.fsdecode(b"\xff")]
    result = mpi.run("-n", 2, "echo", *words)
    assert result.stdout == "".join(f"[{word}]" for word in words)
    assert result.stderr == "a note\n"


def test_output_larger_than_a_pipe_arrives_whole(mpi):
    words = [letter * 100_000 for letter in "abcde"]
    assert mpi.run("-n", 2, "echo", *words).stdout == "".join(f"[{word}]" for word in words)


def test_ranks_are_not_bound(mpi):
    cpus = str(len(os.sched_getaffinity(0)))
    assert mpi.run("-n", 2, "affinity").stdout.split() == [cpus, cpus]


def test_ranks_stay_inside_the_parents_mask(mpi):
    taskset = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    assert mpi.run("-n", 2, "affinity", prefix=taskset).stdout.split() == ["1", "1"]


def test_ranks_stay_on_this_host_inside_an_allocation(mpi):
    job = {"SLURM_JOBID": "1", "SLURM_NODELIST": "localhost", "SLURM_TASKS_PER_NODE": "1"}
    assert mpi.run("-n", 3, "echo", "x", env=job).stdout == "[x]"


@pytest.mark.parametrize(
    ("how", "code", "message"),
    [
        ("all", 2, "bad input"),
        ("error", 1, "disk on fire"),
        ("exit", 1, "rank 2 exited with code 7"),
        ("kill", 1, "rank 2 was killed by signal 9 (Killed)"),
    ],
)
def test_a_failure_gives_one_clean_message(mpi, tmp_path, how, code, message):
    result = mpi.run("-n", 3, "fail", how, code=code, env={"TEST_MARK": str(tmp_path)})
    assert result.stdout == ""
    assert result.stderr.startswith(message)
    assert result.stderr.count("\n") == 1
    assert processes_marked(f"TEST_MARK={tmp_path}") == []


def test_a_failing_launcher_is_quoted(mpi, tmp_path):
    launcher = tmp_path / mpi.launcher[0]
    launcher.write_text("#!/bin/sh\necho no slots today\nexit 3\n")
    launcher.chmod(0o755)
    result = mpi.run("-n", 2, "echo", env={"PATH": str(tmp_path)}, code=1)
    assert "failed with code 3; the launcher said:\n  no slots today" in result.stderr


def test_without_mpi_one_rank_works_and_several_say_what_to_install(mpi, tmp_path):
    bare = {"PATH": str(tmp_path), "OARLOCK_MPI": ""}
    assert mpi.run("echo", "x", env=bare).stdout == "[x]"
    assert "apt install openmpi-bin" in mpi.run("-n", 2, "echo", env=bare, code=1).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl_c", "kill"])
def test_a_killed_parent_leaves_nothing(mpi, tmp_path, ending):
    with subprocess.Popen(
        mpi.command("-n", 3, "linger"),
        env={**mpi.env, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        try:
            ranks = [parent.stdout.readline().split() for _ in range(3)]
            files = [path for process, _ in ranks for path in shared_files(process)]
            session = Path(ranks[0][1])
            assert session.is_dir()
            assert len(processes_marked(f"TMPDIR={tmp_path}")) > 3
        finally:
            os.killpg(parent.pid, ending)
    assert eventually(lambda: not processes_marked(f"TMPDIR={tmp_path}"))
    assert [path for path in [session, *files] if path.exists()] == []
    assert list(tmp_path.iterdir()) == []


def test_a_kill_during_start_up_leaves_nothing(mpi, tmp_path):
    def segments():
        patterns = ["oarlock-*", "mpich_*", "ucx_*", "vader_*"]
        return {path for pattern in patterns for path in Path("/dev/shm").glob(pattern)}

    before = segments()
    env = {**mpi.env, "TMPDIR": str(tmp_path)}
    for step in range(30):
        with subprocess.Popen(mpi.command("-n", 3, "linger"), env=env) as parent:
            time.sleep(step * 0.004)
            parent.kill()
        assert eventually(lambda: not processes_marked(f"TMPDIR={tmp_path}"))
    assert eventually(lambda: segments() <= before)
    assert list(tmp_path.iterdir()) == []


def test_rank_zeros_progress_bar_reaches_only_a_terminal(mpi):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "wb") as writer:
        command = mpi.command("-n", 2, "progress")
        subprocess.run(command, env={**mpi.env, "TERM": "xterm"}, stderr=writer, check=True)
        os.set_blocking(screen, False)
        assert b" 50%" in reader.read(4096)
    assert mpi.run("-n", 2, "progress", env={"TERM": "xterm"}).stderr == ""
