"""Ranks of Oarlock's own programs, which report their failures and progress themselves."""

import os
import pty
import subprocess

import pytest


@pytest.mark.parametrize(
    ("how", "code", "message"),
    [
        ("all", 2, "bad input"),
        ("error", 1, "disk on fire"),
        ("exit", 7, "rank 2 exited with code 7"),
        ("kill", 137, "rank 2 was killed by signal 9 (Killed)"),
    ],
)
def test_a_failure_gives_one_clean_message(mpi, how, code, message):
    result = mpi.run("-n", 3, "fail", how, code=code)
    assert result.stdout == ""
    assert result.stderr.startswith(message)
    assert result.stderr.count("\n") == 1


def test_without_mpi_one_rank_works_and_several_say_what_to_install(mpi, tmp_path):
    bare = {"PATH": str(tmp_path), "OARLOCK_MPI": ""}
    assert mpi.run("echo", "x", env=bare).stdout == "[x]"
    assert "apt install openmpi-bin" in mpi.run("-n", 2, "echo", env=bare, code=1).stderr


def test_rank_zeros_progress_bar_reaches_only_a_terminal(mpi):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "wb") as writer:
        command = mpi.command("-n", 2, "progress")
        subprocess.run(command, env={**mpi.env, "TERM": "xterm"}, stderr=writer, check=True)
        os.set_blocking(screen, False)
        assert b" 50%" in reader.read(4096)
    assert mpi.run("-n", 2, "progress", env={"TERM": "xterm"}).stderr == ""
