"""A graph's source on hosts that have disks of their own, under the MPI's launcher."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from hosts import Network

pytestmark = pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is absent")


@pytest.fixture
def on_hosts(oarlock, network, folder):
    """Runs the program with two ranks on each host."""
    lines = [f'{host.address}) exec {" ".join(host.enter)} sh -c "$*";;' for host in network.hosts]
    agent = folder / "agent"
    agent.write_text(f"#!/bin/sh\nhost=$1; shift\ncase $host in {' '.join(lines)} esac\n")
    agent.chmod(0o755)
    settings = {"plm_rsh_agent": agent, "plm_rsh_no_tree_spawn": 1, "mpi_yield_when_idle": 1}
    settings |= {"btl": "self,tcp", "btl_tcp_if_include": f"{Network.address[:-1]}0/24"}
    prefix = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "-x", "OARLOCK_CACHE"]
    prefix += ["--host", ",".join(f"{host.address}:2" for host in network.hosts)]
    for name, value in settings.items():
        prefix += ["--mca", name, str(value)]
    return {"prefix": prefix, "env": {"OARLOCK_MPI": "openmpi"}}


@pytest.fixture
def edges(folder):
    ends = np.random.default_rng(1).integers(30_000, size=(200_000, 2))
    (folder / "data").mkdir()
    np.savetxt(folder / "data/edges.txt", ends, "v%d")
    return "data/edges.txt"


def own_folders(network, *paths):
    stack = ExitStack()
    for path in paths:
        path.mkdir(exist_ok=True)
    for host in network.hosts:
        stack.enter_context(host.hiding(paths))
    return stack


def test_hosts_import_together_into_a_shared_cache_or_their_own(oarlock, network, on_hosts, edges):
    command = ["graph", "cc", edges, "--header", "no"]
    with own_folders(network, oarlock.folder / "cache"):
        apart = oarlock.values(*command, **on_hosts)
        assert json.loads(oarlock.run(*command, "--json", **on_hosts).stdout)["imported"]
        for host in network.hosts:
            assert not list(Path(f"{host.root}{oarlock.folder}").glob("cache/*"))
    assert [oarlock.json(*command, **on_hosts)["imported"] for _ in range(2)] == [True, False]
    assert oarlock.values(*command) == apart
    oarlock.run("cache", "clear")
    assert oarlock.values(*command) == apart


def test_a_file_that_differs_between_hosts_is_read_by_rank_0(oarlock, network, on_hosts, edges):
    second, source = network.hosts[1], oarlock.folder / edges
    with second.hiding([source]):
        result = oarlock.run("graph", "cc", edges, "--header", "no", "--json", **on_hosts)
    assert "rank 0 reads all of" in result.stderr
    assert json.loads(result.stdout)["vertices"] == len(set(source.read_text().split()))


def test_a_dataset_on_one_hosts_disk_is_refused_at_once(oarlock, network, on_hosts, edges):
    with own_folders(network, oarlock.folder / "disk"):
        result = oarlock.run("graph", "import", edges, "disk/g.oar", code=2, **on_hosts)
    assert "rank 2 cannot reach disk/g.oar" in result.stderr
