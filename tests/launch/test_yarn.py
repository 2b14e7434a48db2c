"""Jobs on real HDFS and YARN, in client and in cluster mode."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import scenarios
from hadoop import dfs_command, running_hadoop
from jobs import ROOT, Jobs, eventually, files_in, greetings, sorted_lines, spark_variables

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def hadoop(session_folder):
    (session_folder / "hadoop").mkdir()
    with running_hadoop(session_folder / "hadoop") as variables:
        yield variables


@pytest.fixture
def dfs(hadoop):
    def run(*words):
        command = dfs_command(Path(hadoop["HADOOP_CONF_DIR"]), *words)
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return run


@pytest.fixture
def jobs(oarlock, hadoop, dfs, session_folder):
    flags = ["--on", "yarn", "--memory", "128M"]
    yield Jobs(oarlock, *flags, env=hadoop, scratch=[session_folder / "hadoop"])
    assert not [
        path
        for path in dfs("-ls", "-R", "-C", "/").split()
        if ".oarlock-" in path or ".oarlock/" in path
    ]


@pytest.mark.ci
def test_split_input_and_output_on_hdfs(jobs, dfs, probes):
    text = "".join(f"{n}\n" for n in range(400_000))
    (jobs.folder / "numbers").write_text(text)
    dfs("-put", jobs.folder / "numbers", "/numbers")
    flags = ["-n", 2, "--queue", "batch", "--mpi", "openmpi", "--file", probes("openmpi")]
    flags += ["--input", "hdfs:///numbers", "--split", "--output-dir", "hdfs:///out/first"]
    result = jobs.run(*flags, "sh", "-c", "./probe-openmpi && cp {input} {output}/part-{rank}")
    assert sorted_lines(result) == greetings(2)
    assert dfs("-cat", "/out/first/_SUCCESS", "/out/first/part-*") == text
    assert jobs.last_record()["scheduler_id"].startswith("application_")
    assert "exists already" in jobs.run(*flags, "true", code=125).stderr


@pytest.mark.parametrize("scenario", scenarios.ALL)
def test_scenario_in_cluster_mode(jobs, scenario):
    jobs.flags += ["--deploy-mode", "cluster"]
    scenario(jobs)


def test_a_failed_job_is_kept_on_hdfs_and_resumed_from_there(jobs, dfs):
    flags = ["-n", 2, "--output-dir", "hdfs:///kept/out"]
    client = jobs.start(*flags, "sh", "-c", scenarios.SAVES_ON_SIGTERM, lines=2)
    client.terminate()
    jobs.finish(client, 143)
    kept = jobs.record(client.id)["output"]
    assert dfs("-cat", f"{kept}/last-*") == "saved\n" * 2
    dfs("-mkdir", "/kept/out")
    dfs("-chmod", "750", "/kept/out")
    script = "cat last-* >own-{rank}; chmod 600 own-{rank}"
    jobs.run(*flags, "--force", "--resume", kept, "sh", "-c", script)
    assert dfs("-cat", "/kept/out/own-*") == "saved\n" * 2
    assert dfs("-stat", "%a", "/kept/out", "/kept/out/own-0").split() == ["750", "600"]


def test_a_name_that_hdfs_refuses_costs_only_its_own_file(oarlock, hadoop, dfs):
    jobs = Jobs(oarlock, env=hadoop)
    script = "touch 12:00; echo kept >z"
    errors = jobs.run("--output-dir", "hdfs:///odd", "sh", "-c", script, code=125).stderr
    assert "could not store 1 of 2 files" in errors
    assert dfs("-cat", jobs.last_record()["output"] + "/*") == "kept\n"
    (rescued,) = oarlock.folder.glob("odd.failed-*.rank0")
    assert "12:00" in files_in(rescued) and "stay on their hosts" in errors


@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_wait_bounds_the_time_in_yarns_queue(jobs, mode):
    flags = ["--deploy-mode", mode, "--queue", "full", "--wait", "5s"]
    assert "wait longer with --wait" in jobs.run(*flags, "true", code=125).stderr


def test_a_detached_job_in_cluster_mode_gets_all_its_input_and_runs_a_file(jobs):
    (jobs.folder / "count").write_text("#!/bin/sh\nwc -c >bytes\n")
    (jobs.folder / "count").chmod(0o755)
    flags = ["--deploy-mode", "cluster", "--detach", "--file", "count", "--output-dir", "out"]
    flags += ["--conf", "spark.hadoop.fs.s3a.secret.key=swordfish", "--env", "TOKEN=swordfish"]
    job = jobs.oarlock.run(
        *jobs.words(*flags, "sh", "-c", "./count"), input="x" * 300_000
    ).stdout.strip()
    sent = jobs.folder / "state/jobs" / job / "input.sent"
    assert eventually(lambda: sent.exists() and sent.read_text() == "all")
    jobs.oarlock.run("logs", job, "--follow")
    assert files_in(jobs.folder / "out") == {"bytes": "300000\n", "_SUCCESS": ""}
    assert not any("swordfish" in text for text in files_in(jobs.folder / "state").values())
    jobs.assert_nothing_is_left()


def test_a_missing_input_is_found_before_the_launch(jobs):
    assert (
        "hdfs:///absent does not exist"
        in jobs.run("--input", "hdfs:///absent", "true", code=125).stderr
    )
    assert jobs.last_record()["attempts"] == 0


def test_ranks_import_parquet_from_hdfs_to_hdfs_and_read_it_there(jobs, dfs):
    ends = np.random.default_rng(1).integers(50_000, size=(2, 400_000))
    table = pa.table({"source": ends[0], "target": ends[1]})
    pyarrow.parquet.write_table(table, jobs.folder / "edges.parquet", row_group_size=20_000)
    dfs("-put", jobs.folder / "edges.parquet", "/edges.parquet")
    oarlock, flags = jobs.oarlock, ["-n", 2, "--env", f"OARLOCK_PYTHON={sys.executable}"]
    command = ["graph", "import", "hdfs:///edges.parquet", "hdfs:///graphs/g.oar", *flags]
    assert oarlock.json(*command, "--undirected")["directed"] is False
    assert oarlock.json(*command)["directed"] is True
    assert "piece" not in dfs("-ls", "/graphs/g.oar")
    expected = oarlock.values("graph", "bfs", "edges.parquet")
    oarlock.run("graph", "bfs", "hdfs:///graphs/g.oar", *jobs.flags, "-n", 2, "-o", "hdfs:///bfs/")
    assert dict(map(str.split, dfs("-cat", "/bfs/part-*").splitlines())) == expected
    dfs("-get", "/graphs/g.oar", jobs.folder / "g.oar")
    assert oarlock.values("graph", "bfs", "g.oar") == expected


def test_pagerank_from_hdfs_to_hdfs_in_cluster_mode(jobs, dfs):
    example = ROOT / "examples/debian-depends.tsv.gz"
    dfs("-put", example, "/web.tsv.gz")
    flags = [*jobs.flags, "--deploy-mode", "cluster", "-n", 2, "--output", "hdfs:///ranks.tsv"]
    report = jobs.oarlock.json("graph", "pagerank", "hdfs:///web.tsv.gz", "--profile", *flags)
    traffic = json.loads(jobs.oarlock.run("report", "--traffic", "-").stdout)
    assert [(pair["from"], pair["to"]) for pair in traffic["pairs"]] == [(0, 1), (1, 0)]
    assert (report["ranks"], report["top"][0]["id"]) == (2, "libc6")
    ranks = dict(line.split("\t") for line in dfs("-cat", "/ranks.tsv").splitlines())
    alone = jobs.oarlock.values("graph", "pagerank", example)
    assert ranks.keys() == alone.keys()
    assert all(abs(float(ranks[name]) / float(alone[name]) - 1) < 1e-5 for name in alone)
    jobs.assert_nothing_is_left()


@pytest.mark.parametrize("root", ["", "hdfs:///"])
def test_all_outputs_of_kmeans_arrive_in_cluster_mode(jobs, dfs, root):
    (jobs.folder / "points.txt").write_text("1\n3\n50\n")
    (jobs.folder / "start.txt").write_text("1\n50\n")
    outputs = ["--output", f"{root}centres.txt", "--labels", f"{root}labels.txt"]
    outputs += ["--distances", f"{root}distances.txt"]
    flags = [*jobs.flags, "--deploy-mode", "cluster", "--init", "start.txt", *outputs]
    jobs.oarlock.run("kmeans", "points.txt", *flags)
    if root:
        dfs("-get", "/centres.txt", "/labels.txt", "/distances.txt", jobs.folder)
    assert (jobs.folder / "centres.txt").read_text() == "2.0\n50.0\n"
    assert (jobs.folder / "labels.txt").read_text() == "0\n0\n1\n"
    assert (jobs.folder / "distances.txt").read_text() == "1.0\n1.0\n0.0\n"
    jobs.assert_nothing_is_left()


def test_a_job_in_cluster_mode_outlives_a_hang_up_and_is_found_later(jobs):
    (jobs.folder / "given").write_text("given\n")
    (jobs.folder / "typed").write_text("typed\n")
    script = (
        f"cat - given >made; echo up; until [ -e {jobs.folder}/go ]; do sleep 0.1; done; echo done"
    )
    flags = ["--deploy-mode", "cluster", "--file", "given", "--output-dir", "out"]
    with (jobs.folder / "typed").open() as typed:
        client = jobs.start(*flags, "sh", "-c", script, lines=1, stdin=typed)
    client.send_signal(signal.SIGHUP)
    client.communicate(timeout=60)
    assert jobs.record(client.id)["state"] == "running"
    (jobs.folder / "go").touch()
    assert jobs.oarlock.run("logs", client.id, "--follow").stdout == "up\ndone\n"
    assert files_in(jobs.folder / "out") == {"made": "typed\ngiven\n", "_SUCCESS": ""}
    jobs.assert_nothing_is_left()


def test_killing_the_client_cancels_a_job_in_cluster_mode(jobs):
    flags = ["--deploy-mode", "cluster", "--output-dir", "hdfs:///never"]
    client = jobs.start(*flags, "sh", "-c", "echo up; sleep 999", lines=1)
    client.kill()
    jobs.finish(client, -9)
    assert eventually(lambda: jobs.record(client.id)["state"] == "cancelled")


def test_spark_3_runs_on_yarn_and_a_failed_rank_leaves_no_output(jobs, dfs, probes):
    home = spark_variables(3, jobs.folder)["SPARK_HOME"]
    flags = ["-n", 2, "--ranks-per-host", 2, "--conf", f"spark.yarn.jars=local:{home}/jars/*"]
    flags += ["--output-dir", "hdfs:///failed/out", probes("mpich"), "fail", "exit"]
    assert "last words" in jobs.run(*flags, env={"SPARK_HOME": home}, code=7).stderr
    assert "/failed" not in dfs("-ls", "-C", "/")


def test_a_job_larger_than_the_cluster_is_refused_at_once(jobs):
    # Large executors, since YARN starts all that fit before the driver can object.
    jobs.flags = ["--on", "yarn", "--memory", "7G"]
    assert "needs 2 at once, and yarn can give 1" in jobs.run("-n", 2, "true", code=125).stderr


def test_a_local_job_reads_a_pattern_on_hdfs_and_writes_there(oarlock, hadoop, dfs):
    for name in ["a.csv", "b.csv", "c.txt"]:
        (oarlock.folder / "in" / name).parent.mkdir(exist_ok=True)
        (oarlock.folder / "in" / name).write_text(name + "\n")
    dfs("-put", oarlock.folder / "in", "/in")
    flags = ["--input", "hdfs:///in/*.csv", "--output-dir", "hdfs:///joined"]
    Jobs(oarlock, env=hadoop).run(*flags, "sh", "-c", 'cat "{input}"/* >all')
    assert dfs("-cat", "/joined/all") == "a.csv\nb.csv\n"
