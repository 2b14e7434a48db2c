"""A standalone Spark cluster on two hosts that see neither Oarlock nor the user's files."""

import os
import shutil
import signal
from contextlib import ExitStack

import pytest
import scenarios
from heat_reference import check_heat
from hosts import BRIDGE, ip, sent_bytes
from jobs import (
    ROOT,
    Jobs,
    files_in,
    greetings,
    parent_of,
    sorted_lines,
    spark_variables,
)
from standalone import standalone_cluster, without_any_mpi

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def master(network, session_folder):
    (session_folder / "programs").mkdir(exist_ok=True)
    hidden = [ROOT / "build/release", session_folder / "programs"]
    with standalone_cluster(network, session_folder / "standalone", hidden) as url:
        yield url


@pytest.fixture
def jobs(oarlock, master, network, session_folder):
    env = {**spark_variables(4, oarlock.folder), "SPARK_LOCAL_IP": network.address}
    with ExitStack() as stack:
        for host in network.hosts:
            stack.enter_context(host.hiding([oarlock.folder]))
        yield Jobs(oarlock, "--on", master, env=env, scratch=[session_folder / "standalone"])
    network.assert_no_segments()


def test_four_tasks_make_two_hosts_with_sparks_gpus(jobs, probes):
    result = jobs.run("-n", 4, "--gpus", 1, probes("openmpi"))
    gpus = [rank["gpus"][0] for rank in jobs.last_record()["ranks"]]
    assert sorted(gpus[:2]) == sorted(gpus[2:]) == ["2", "5"]
    assert sorted_lines(result) == greetings(4, here=2, gpus=gpus)
    assert "shipped" not in result.stderr


def test_ranks_are_placed_on_the_executors_hosts(jobs, probes):
    (jobs.folder / "pairs.cm").write_text("Nodes 4\n0->3 size 1000\n1->2 size 1000")
    fabric = "leaf-spine:leaves=2,spines=1,hosts-per-leaf=1,names=node[1-2]"
    result = jobs.run("-n", 4, "--fabric", fabric, "--traffic", "pairs.cm", probes("openmpi"))
    hosts = [rank["host"] for rank in jobs.last_record()["ranks"]]
    assert hosts[0] == hosts[3] != hosts[1] == hosts[2]
    assert sorted_lines(result) == greetings(4, here=2)


def test_the_mpi_is_shipped_to_workers_that_lack_it(jobs, network, probe):
    with without_any_mpi(network):
        result = jobs.run("-n", 4, "--ranks-per-host", 2, probe)
    assert sorted_lines(result) == greetings(4, here=2)
    assert "so this host's is shipped" in result.stderr
    assert "unable to open" not in result.stderr


def test_a_program_with_a_world_runs_on_workers_without_it_oarlock_or_an_mpi(
    jobs, network, examples
):
    heat = shutil.copy(examples / "heat", jobs.folder)
    with without_any_mpi(network):
        result = jobs.run("-n", 4, "--ranks-per-host", 2, heat, 23, 150)
    check_heat(result.stdout, 4)


def test_a_program_its_library_and_its_files_are_shipped(jobs, compile_c):
    compile_c("libmine.so", "int answer(void) { return 42; }", "-shared", "-fPIC")
    source = """#include <stdio.h>
        #include <stdlib.h>
        int answer(void);
        int main() { printf("%d\\n", answer()); return system("cat data/* >copy"); }"""
    program = compile_c("mine", source, "-L.", "-lmine", f"-Wl,-rpath,{jobs.folder}")
    (jobs.folder / "data").mkdir()
    (jobs.folder / "data/long").write_text("x" * 3_000_000)
    result = jobs.run("-n", 2, "--threads", 2, "--file", "data", "--output-dir", "out", program)
    assert result.stdout == "42\n42\n"
    copies = {f"copy.rank{rank}": "x" * 3_000_000 for rank in (0, 1)}
    assert files_in(jobs.folder / "out") == {**copies, "_SUCCESS": ""}


def test_hpcc_runs_unmodified(jobs):
    # One value on each line, after two of title: a matrix of order 200 on a grid of 1 by 2.
    values = "- - HPL.out 8 1 200 1 20 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0"
    (jobs.folder / "hpccinf.txt").write_text(values.replace(" ", "\n") + "\n")
    flags = ["-n", 2, "--threads", 2, "--file", "hpccinf.txt", "--output-dir", "out"]
    jobs.run(*flags, "hpcc")
    report = (jobs.folder / "out/hpccoutf.txt").read_text().splitlines()
    assert {"Success=1", "CommWorldProcs=2"} <= set(report)
    assert {rank["host"] for rank in jobs.last_record()["ranks"]} == {"node1", "node2"}


def test_hosts_fetch_only_their_share_of_a_source_and_of_its_dataset(jobs, network):
    oarlock, flags = jobs.oarlock, [*jobs.flags, "-n", 2, "--memory", "256M"]
    oarlock.run("graph", "generate", "kronecker:19", "made.oar", "--weighted")
    oarlock.run("graph", "export", "made.oar", "--output", "edges.tsv")
    (jobs.folder / "one.tsv").write_text("0 1\n")

    def served(*command):
        """What the driver's host has sent."""
        before = sent_bytes(BRIDGE)
        oarlock.run("graph", *command, *flags)
        return sent_bytes(BRIDGE) - before

    launch = served("bfs", "one.tsv")
    source = (jobs.folder / "edges.tsv").stat().st_size
    assert served("import", "edges.tsv", "g.oar", "--undirected") - launch < 1.2 * source
    dataset = oarlock.json("graph", "info", "g.oar")["bytes"]
    assert served("sssp", "g.oar", "--output", "there.tsv") - launch < 1.3 * dataset
    expected = oarlock.values("graph", "sssp", "edges.tsv", "--undirected")
    assert (jobs.folder / "there.tsv").read_text() == (jobs.folder / "values.tsv").read_text()
    assert oarlock.values("graph", "sssp", "edges.tsv", "--undirected", *flags) == expected
    jobs.assert_nothing_is_left()


def test_a_workload_runs_across_hosts(jobs):
    command = ["graph", "bfs", ROOT / "examples/debian-depends.tsv.gz", "--source", "python3"]
    flags = [*jobs.flags, "-n", 2, "--threads", 2, "--memory", "64M", "--mpi", "mpich"]
    assert jobs.oarlock.values(*command, *flags) == jobs.oarlock.values(*command)
    jobs.oarlock.run(*command, *flags, "--output", "parts/")
    parts = [part.read_text() for part in sorted((jobs.folder / "parts").glob("part-*.tsv"))]
    assert len(parts) == 2 and "".join(parts) == (jobs.folder / "values.tsv").read_text()
    jobs.assert_nothing_is_left()


@pytest.mark.parametrize("scenario", scenarios.ALL)
def test_scenario(jobs, scenario):
    jobs.flags += ["--threads", 2]
    scenario(jobs)


def test_mpi_io_reads_an_input_on_two_hosts_but_is_stopped_from_writing_there(jobs, probe):
    (jobs.folder / "letters").write_text("ab")
    flags = ["-n", 2, "--threads", 2, "--retries", 1, "--timeout", "1m", "--profile"]
    result = jobs.run(*flags, "--input", "letters", probe, "read", "{input}")
    assert sorted_lines(result)[2:] == ["read 0 a", "read 1 b"]
    errors = jobs.run(*flags, "--output-dir", "out", probe, "write", "{output}", code=125).stderr
    assert "cannot write together through MPI-IO" in errors
    assert (jobs.last_record()["attempts"], (jobs.folder / "out").exists()) == (1, False)


def test_a_file_that_two_hosts_have_written_fails_the_job_and_its_pieces_stay(jobs, probes):
    flags = ["-n", 2, "--threads", 2, "--retries", 1, "--no-keep-failed", "--output-dir", "out"]
    errors = jobs.run(*flags, probes("openmpi"), "pwrite", "{output}", code=125).stderr
    assert "ranks on several hosts wrote together," in errors
    assert jobs.last_record()["attempts"] == 1
    pieces = files_in(scenarios.kept_folder(jobs, errors))
    assert pieces == {"together.rank0": "0", "together.rank1": "\x001"}


def test_open_mpi_keeps_off_the_hosts_container_bridges(jobs, network, probes):
    script = "echo $OMPI_MCA_btl_tcp_if_include; exec ./probe-openmpi"
    with ExitStack() as stack:
        for host in network.hosts:
            ip("link add docker0 type bridge", host.enter)
            stack.callback(ip, "link delete docker0", host.enter)
            for words in ["addr add 172.17.0.1/16 dev docker0", "link set docker0 up"]:
                ip(words, host.enter)
        flags = ["-n", 2, "--threads", 2, "--mpi", "openmpi", "--file", probes("openmpi")]
        result = jobs.run(*flags, "sh", "-c", script)
    assert sorted_lines(result) == ["10.77.0.0/24"] * 2 + greetings(2, here=1)


def test_a_site_that_allocates_dynamically_still_runs_the_job(jobs):
    (jobs.folder / "spark-defaults.conf").write_text("spark.dynamicAllocation.enabled true\n")
    assert jobs.run("echo", "ran", env={"SPARK_CONF_DIR": str(jobs.folder)}).stdout == "ran\n"


def test_a_lost_executor_costs_the_other_host_neither_its_grace_nor_its_files(jobs, network):
    flags = ["-n", 2, "--threads", 2, "--output-dir", "out"]
    client = jobs.start(*flags, "sh", "-c", scenarios.SAVES_ON_SIGTERM, lines=2)
    os.kill(executor_of(jobs, client), signal.SIGKILL)
    errors = jobs.finish(client, 125)
    assert files_in(scenarios.kept_folder(jobs, errors)) == {"ck-0": "x\n", "last-0": "saved\n"}
    # The host of the lost executor is still up, and has its own view of the test's folder.
    assert "stay on their hosts" in errors
    name = f"{jobs.folder}/out.failed-{client.id}.rank1"
    rescued = [files_in(host.root + name) for host in network.hosts]
    assert {"ck-1": "x\n", "last-1": "saved\n"} in rescued


def executor_of(jobs, client):
    return parent_of(parent_of(parent_of(jobs.rank_process(client.id, 1))))


def test_a_killed_executor_fails_the_attempt_and_a_retry_gets_another(jobs, probes):
    flags = ["-n", 2, "--threads", 2, "--retries", 1, "--output-dir", "out"]
    client = jobs.start(*flags, probes("openmpi"), "linger", lines=2)
    os.kill(executor_of(jobs, client), signal.SIGKILL)
    assert "1 of 2 failed: Spark lost a task" in next(x for x in client.stderr if "attempt" in x)
    assert sorted(client.stdout.readline()[:-1] for _ in range(2)) == greetings(2, here=1)
    client.send_signal(signal.SIGINT)
    jobs.finish(client, 130)
    assert not (jobs.folder / "out").exists()


def test_a_silent_host_ends_the_job(jobs, probes):
    client = jobs.start(
        "-n", 2, "--threads", 2, "--silence", "6s", probes("mpich"), "linger", lines=2
    )
    executor = executor_of(jobs, client)
    os.kill(executor, signal.SIGSTOP)
    try:
        assert "has been silent for 6 s" in client.communicate(timeout=120)[1]
    finally:
        os.kill(executor, signal.SIGKILL)
    jobs.assert_nothing_is_left()


def test_a_job_larger_than_the_cluster_is_refused_at_once(jobs):
    assert "the job needs 5 at once" in jobs.run("-n", 5, "true", code=125).stderr


def test_an_application_with_dynamic_allocation_is_refused(jobs, master, run_in_application):
    options = ["--master", master, "--conf", "spark.dynamicAllocation.enabled=true"]
    result = run_in_application(jobs, options, "true")
    assert result.stdout == "code 125\n"
    assert "set spark.dynamicAllocation.enabled=false" in result.stderr
