"""What srun carries for many ranks, on a real Slurm with eight nodes."""

import os
import shutil

import pytest
from hosts import Network
from jobs import Jobs, sorted_lines
from slurm_cluster import slurm_on

pytestmark = pytest.mark.cluster

NODES = 8


@pytest.fixture(scope="module")
def network():
    if not Network.is_possible():
        pytest.skip("test hosts need a private network namespace, as ./dev test makes")
    with Network(NODES) as made:
        yield made


@pytest.fixture(scope="module")
def slurm(network, session_folder):
    with slurm_on(network, session_folder / "eight", cpus=64) as variables:
        yield variables


@pytest.fixture
def jobs(oarlock, slurm):
    """Its srun keeps a copy of its input, all of which it gives to every task."""
    srun = oarlock.folder / "bin/srun"
    srun.parent.mkdir()
    srun.write_text(f'#!/bin/sh\ntee {oarlock.folder}/sent | {shutil.which("srun")} "$@"\n')
    srun.chmod(0o755)
    path = f"{srun.parent}:{os.environ['PATH']}"
    return Jobs(oarlock, "--on", "slurm", "--silence", "2m", env=slurm | {"PATH": path})


@pytest.mark.parametrize("ranks", [32, 128, pytest.param(512, marks=pytest.mark.long)])
def test_what_each_task_is_sent_does_not_grow_with_the_ranks(jobs, ranks):
    flags = ["-n", ranks, "--ranks-per-host", ranks // NODES, "--mpi", "mpich"]
    result = jobs.run(*flags, "sh", "-c", "echo $PMI_RANK $OARLOCK_LOCAL_RANK")
    assert sorted_lines(result) == sorted(f"{n} {n % (ranks // NODES)}" for n in range(ranks))
    sent = (jobs.folder / "sent").read_bytes()
    messages = sum(line.split()[2].startswith(b".") for line in sent.splitlines())
    print(f"each of {ranks} tasks got {messages} messages, {len(sent)} bytes")
    assert messages < 20
    assert len(sent) < 6000
    assert not list(jobs.folder.glob("state/jobs/*/orders-*"))


def test_standard_input_is_not_copied_to_the_other_ranks(jobs):
    text = "0123456789\n" * 300_000
    assert jobs.run("-n", 8, "--ranks-per-host", 1, "cat", input=text).stdout == text
    assert (jobs.folder / "sent").stat().st_size < len(text) / 100


def test_a_job_runs_although_a_node_cannot_see_its_folder(jobs, network):
    (jobs.folder / "state").mkdir()
    with network.hosts[1].hiding([jobs.folder / "state"]):
        flags = ["-n", 4, "--ranks-per-host", 1, "--mpi", "openmpi"]
        result = jobs.run(*flags, "echo", "{rank}", prefix=["salloc", "--quiet", f"-N{NODES}"])
    assert sorted_lines(result) == ["0", "1", "2", "3"]
    assert result.stderr.count("a folder that the nodes share") == 1
