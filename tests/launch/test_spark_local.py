"""Jobs on Spark's local master, in both major versions."""

import os
import shutil
import signal
from pathlib import Path

import pytest
import scenarios
from heat_reference import check_heat
from jobs import AWKWARD_WORDS, Jobs, files_in, greetings, sorted_lines, spark_variables


@pytest.fixture
def jobs(oarlock):
    return Jobs(oarlock, "--on", "local[2]", env=spark_variables(3, oarlock.folder))


@pytest.mark.parametrize("version", [3, pytest.param(4, marks=pytest.mark.cluster)])
def test_two_tasks_share_one_mpi_daemon_and_each_profiles_its_rank(oarlock, probes, version):
    jobs = Jobs(oarlock, "--on", "local[2]", env=spark_variables(version, oarlock.folder))
    flags = ["-n", 2, "--profile", "--output-dir", "out"]
    result = jobs.run(*flags, probes("openmpi"), "write", "{output}")
    for task in jobs.last_record()["profile"]:
        assert "MPI_File_write_at_all" in [
            call["name"] for call in task["ranks"][0]["mpi"]["calls"]
        ]
    assert len(jobs.last_record()["profile"]) == 2
    assert sorted_lines(result) == greetings(2)
    assert files_in(jobs.folder / "out") == {"together": "01", "_SUCCESS": ""}
    assert jobs.last_record()["scheduler_id"].startswith("local-")


@pytest.mark.parametrize("scenario", scenarios.params(quick=scenarios.ALL[2:5]))
def test_scenario(jobs, scenario):
    scenario(jobs)


def test_a_host_keeps_its_files_itself_when_the_jvm_is_killed(jobs):
    client = jobs.start("--output-dir", "out", "sh", "-c", scenarios.SAVES_ON_SIGTERM, lines=1)
    (jvm,) = jobs.processes(lambda command, _: b"org.oarlock.spark.Driver" in command)
    os.kill(jvm, signal.SIGKILL)
    assert f"as out.failed-{client.id}.rankN, in {jobs.folder} " in jobs.finish(client, 125)
    assert files_in(jobs.folder / f"out.failed-{client.id}.rank0") == scenarios.saved(1)


@pytest.mark.long
def test_files_for_which_the_outputs_disk_has_no_room_stay_on_their_host(jobs):
    (jobs.folder / "small").mkdir()
    mount = 'mount -t tmpfs -o size=1m none small && cd small && exec "$@"'
    script = "head -c 3000000 /dev/zero >big"
    prefix = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    errors = jobs.run("--output-dir", "out", "sh", "-c", script, prefix=prefix, code=125).stderr
    rescued = Path(f"/var/tmp/out.failed-{jobs.last_record()['id']}.rank0")
    assert "or else in /var/tmp" in errors and (rescued / "big").stat().st_size == 3_000_000
    shutil.rmtree(rescued)


@pytest.mark.long
def test_a_program_with_a_world_gets_an_mpi_unasked(jobs, examples):
    of_connect = {"SPARK_REMOTE": "sc://127.0.0.1:1"}
    check_heat(jobs.run("-n", 2, examples / "heat", 23, 150, env=of_connect).stdout, 2)


def test_words_input_and_files_arrive_unchanged_in_any_locale(jobs):
    name = os.fsdecode(b"caf\xc3\xa9 \xff%20.txt")
    (jobs.folder / name).write_text("one\ntwo\n")
    script = 'printf "[%s]" "$A" "$OMP_NUM_THREADS" "$@" >words; cat - "{input}" >"$A"'
    flags = ["-n", 2, "--input", name, "--split", "--env", f"A={name}", "--output-dir", "out"]
    words = [*flags, "--", "sh", "-c", script, "sh", *AWKWARD_WORDS]
    jobs.run(*words, input="typed\n", env={"LC_ALL": "C", "OMP_NUM_THREADS": "3"})
    expected = b"".join(b"[%s]" % os.fsencode(word) for word in [name, "3", *AWKWARD_WORDS])
    out = jobs.folder / "out"
    assert (out / "words.rank1").read_bytes() == expected
    texts = [(out / name.replace(".", f".rank{rank}.")).read_text() for rank in (0, 1)]
    assert texts == ["typed\none\n", "two\n"]


def test_a_workload_gives_the_same_answer_as_alone(jobs):
    (jobs.folder / "edges.csv").write_text(
        "from;to\n" + "".join(f"v{n};v{n * n % 50}\n" for n in range(99))
    )
    (jobs.folder / "more").write_text("lonely\n")
    command = ["graph", "cc", "edges.csv", "--separator", ";", "--vertices", "more"]
    alone = jobs.oarlock.values(*command)
    assert alone["lonely"] == "lonely"
    report = jobs.oarlock.json(*command, "--on", "local[2]", "-n", 2, "--output", "spark.tsv")
    assert (report["ranks"], report["components"]) == (2, len(set(alone.values())))
    assert (jobs.folder / "spark.tsv").read_text() == (jobs.folder / "values.tsv").read_text()
    jobs.oarlock.run(*command, "--output", "parts/")
    (jobs.folder / "parts/part-00000.tsv").chmod(0o600)
    jobs.oarlock.run(*command, "--on", "local[2]", "-n", 2, "--output", "parts/")
    parts = sorted((jobs.folder / "parts").glob("part-*.tsv"))
    assert [part.stat().st_mode & 0o777 for part in parts] == [0o600] * 2
    assert "".join(map(Path.read_text, parts)) == (jobs.folder / "values.tsv").read_text()
    # They bear the mark, so that replacing them takes no --force.
    jobs.oarlock.run(*command, "--output", "parts/")
    jobs.assert_nothing_is_left()


def test_a_staged_dataset_of_version_1_is_migrated(jobs):
    old = Path(__file__).parents[1] / "fixtures/graph-v1.oar"
    distances = jobs.oarlock.values("graph", "sssp", old, "--on", "local[2]", "-n", 2)
    assert distances == {"ann": "0", "bo": "0.5", "cy": "2.5", "di": "inf"}
    jobs.assert_nothing_is_left()


def test_too_few_slots_are_found_at_once(jobs):
    assert (
        "the job needs 3 at once, and local[2] can give 2"
        in jobs.run("-n", 3, "true", code=125).stderr
    )


@pytest.mark.parametrize("victim", ["client", "jvm"])
def test_a_kill_leaves_nothing(jobs, probes, victim):
    client = jobs.start("-n", 2, "--output-dir", "out", probes("mpich"), "linger", lines=2)
    (jvm,) = jobs.processes(lambda command, _: b"org.oarlock.spark.Driver" in command)
    os.kill(client.pid if victim == "client" else jvm, signal.SIGKILL)
    errors = jobs.finish(client, -9 if victim == "client" else 125)
    assert victim == "client" or "spark-submit was killed by signal 9" in errors
    assert not (jobs.folder / "out").exists()


@pytest.mark.long
def test_a_running_application_lends_its_slots_and_goes_on(jobs, probes, run_in_application):
    result = run_in_application(jobs, ["--master", "local[2]"], "-n", 2, probes("openmpi"))
    assert sorted_lines(result) == sorted([*greetings(2) * 2, "code 0", "count 3", "code 0"])


def test_the_request_holds_the_native_memory_and_every_file_system(jobs):
    flags = ["-n", 8, "--ranks-per-host", 4, "--threads", 2, "--gpus", 1, "--memory", "8G"]
    flags += ["--input", "hdfs://east:8020/a", "--output-dir", "s3a://west/b", "--queue", "gpu"]
    flags += ["--conf", "spark.dynamicAllocation.enabled=true", "-X", "--proxy-user=ada"]
    words = jobs.oarlock.run("run", "--dry-run", "--on", "yarn", *flags, "true").stdout.split()
    settings = dict(word.split("=", 1) for word in words if word.startswith("spark."))
    assert (
        settings.items()
        >= {
            "spark.executor.instances": "2",
            "spark.executor.cores": "8",
            "spark.task.cpus": "8",
            "spark.executor.memoryOverhead": f"{8192 + 5 * 32 + 384}M",
            "spark.task.resource.gpu.amount": "4",
            "spark.yarn.queue": "gpu",
            "spark.kerberos.access.hadoopFileSystems": "hdfs://east:8020,s3a://west",
            "spark.dynamicAllocation.enabled": "false",
        }.items()
    )
    assert "--proxy-user=ada" in words


def test_the_request_adds_to_the_lists_of_the_site_and_the_user(jobs):
    systems = "spark.kerberos.access.hadoopFileSystems"
    (jobs.folder / "spark-defaults.conf").write_text(f"{systems} hdfs://site\n#{systems} no\n")
    flags = ["--gpus", 1, "--input", "hdfs://east/a", "--conf", "spark.yarn.dist.files=mine"]
    env = {"SPARK_CONF_DIR": str(jobs.folder)}
    plan = jobs.oarlock.run("run", "--dry-run", "--on", "yarn", *flags, "true", env=env).stdout
    settings = dict(word.split("=", 1) for word in plan.split() if word.startswith("spark."))
    assert settings[systems] == "hdfs://site,hdfs://east"
    assert settings["spark.yarn.dist.files"].startswith("mine,/")


def test_a_request_to_kubernetes_has_a_gpu_vendor_and_room_in_shared_memory(jobs):
    def settings(*flags):
        words = ["run", "--dry-run", "--on", "k8s://https://127.0.0.1:1", "--gpus", 1, *flags]
        plan = jobs.oarlock.run(*words, "true").stdout
        return dict(word.split("=", 1) for word in plan.split() if word.startswith("spark."))

    gpu, volume = "spark.executor.resource.gpu", "spark.kubernetes.executor.volumes.emptyDir"
    usual = settings()
    assert usual[f"{gpu}.vendor"] == "nvidia.com"
    assert usual[f"{gpu}.discoveryScript"].startswith("/opt/spark/")
    assert usual[f"{volume}.oarlock-shm.mount.path"] == "/dev/shm"
    assert usual[f"{volume}.oarlock-shm.options.medium"] == "Memory"
    own = settings("--conf", f"{gpu}.vendor=amd.com", "--conf", f"{volume}.own.mount.path=/dev/shm")
    assert own[f"{gpu}.vendor"] == "amd.com"
    assert list(own.values()).count("/dev/shm") == 1


def test_a_workloads_default_budget_grows_with_the_executors_on_its_host(jobs):
    command = ["graph", "cc", "hdfs:///edges", "--on", "yarn", "-n", 4, "--dry-run"]
    assert "--memory={host_ranks}G" in jobs.oarlock.run(*command).stdout
