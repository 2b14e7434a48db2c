"""Verdicts on recorded measurements, which do not depend on this machine's timing."""

import copy
import math

import pytest
from recorded import NAMES, load, ranks_of, save

CAUSES = {"fine-grain", "copying", "stall", "imbalance", "oversubscription", "throttling", "gc"}
CAUSES |= {"serial", "communication", "storage", "busy-machine"}


@pytest.fixture
def judge(oarlock):
    return lambda record: oarlock.json("report", save(oarlock, record))


def test_the_records_cover_every_cause_that_one_numa_node_can_show():
    assert {name.split(".")[0] for name in NAMES} == CAUSES


@pytest.mark.parametrize("name", NAMES)
def test_the_first_finding_is_the_planted_fault_and_its_twin_is_clean(judge, name):
    cause, _, twin = name.split(".")
    report = judge(load(name))
    findings, efficiency = report["findings"], report["efficiency"]
    assert [finding["cause"] for finding in findings[:1]] == ([cause] if twin == "planted" else [])
    shares = [finding["share"] for finding in findings]
    assert shares == sorted(shares, reverse=True)
    assert sum(efficiency["shares"].values()) == pytest.approx(1, abs=0.002)
    factors = [efficiency[key] for key in ("load_balance", "communication", "rest")]
    assert math.prod(factors) == pytest.approx(efficiency["parallel"], abs=0.002)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("fine-grain.r-forks", "mc.preschedule = TRUE"),
        ("fine-grain.r-messages", "parLapply"),
        ("fine-grain.python-messages", "chunksize"),
        ("copying.r-copying", "oarlock::share(x)"),
        ("stall.r-nagle", "no-delay"),
        ("imbalance.r-imbalance", "mc.preschedule = FALSE"),
        ("oversubscription.python-blas", "OPENBLAS_NUM_THREADS=1"),
        ("oversubscription.mpich-crowd", "-n 2"),
        ("serial.python-threads", "ProcessPoolExecutor"),
        ("gc.python-garbage", "gc.freeze"),
        ("communication.mpich-chatter", "MPI_Allreduce less often"),
    ],
)
def test_the_remedy_is_in_the_programs_own_terms(judge, name, remedy):
    assert remedy in judge(load(f"{name}.planted"))["findings"][0]["advice"]


def test_too_many_processes_are_not_told_to_use_fewer_threads(judge):
    record = load("oversubscription.python-blas.planted")
    for worker in ranks_of(record)[0]["workers"]:
        worker["process"] = worker["thread"]
    assert "no more workers than CPUs" in judge(record)["findings"][0]["advice"]


def test_load_balance_is_the_ranks_mean_work_over_their_most(judge):
    efficiency = judge(load("imbalance.openmpi-imbalance.planted"))["efficiency"]
    assert efficiency["load_balance"] == pytest.approx((0.01 + 0.05) / 2 / 0.05, abs=0.03)
    assert efficiency["communication"] > 0.97


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("busy-machine")])
def test_a_busy_machine_leaves_the_program_unblamed(judge, name):
    assert {finding["cause"] for finding in judge(load(name))["findings"]} <= {"busy-machine"}


def steady_job(ranks, busy):
    """Ten seconds of ranks that each have the given amounts in every interval."""

    def over_time(amounts):
        return {name: [amount / 10] * 100 for name, amount in amounts.items()}

    task = {"allowed_cpus": f"0-{busy - 1}", "seconds": 10, "interval_seconds": 0.1}
    task["load"] = over_time({"busy": busy})
    task["ranks"] = [
        rank | {"rank": number, "ended": 10, "activity": over_time(rank["activity"])}
        for number, rank in enumerate(ranks)
    ]
    return {"version": 1, "state": "succeeded", "ranks": [{}] * len(ranks), "profile": [task]}


@pytest.mark.parametrize("ranks", [2, 8, 128])
def test_one_displaced_rank_of_many_is_a_busy_machine(judge, ranks):
    displaced = {"mpi": {}, "activity": {"cpu": 0.5, "queued": 0.5, "span": 1}}
    waiting = {"mpi": {}, "activity": {"cpu": 1, "mpi": 0.5, "span": 1}}
    [finding] = judge(steady_job([displaced] + [waiting] * (ranks - 1), ranks))["findings"]
    assert (finding["cause"], finding["share"]) == ("busy-machine", pytest.approx(0.5, abs=0.01))


def test_threads_that_meet_often_are_healthy_although_their_process_had_a_child(judge):
    activity = {"cpu": 2, "parent": 1.99, "span": 1, "switches": 6000}
    assert judge(steady_job([{"threads_seen": 3, "activity": activity}], 2))["findings"] == []


@pytest.mark.parametrize(("cpu", "cause"), [(0.001, "stall"), (0.5, "busy-machine")])
def test_a_hypervisor_steals_only_from_a_job_that_wants_to_run(judge, cpu, cause):
    record = steady_job([{"activity": {"cpu": cpu, "span": cpu}}], 1)
    record["profile"][0]["load"] = {"busy": [cpu / 10] * 100, "stolen": [0.05] * 100}
    assert [finding["cause"] for finding in judge(record)["findings"]] == [cause]


@pytest.mark.parametrize(("seen", "causes"), [(4, []), (200, ["fine-grain"])])
def test_the_hosts_new_processes_count_only_if_the_job_replaces_its_own(judge, seen, causes):
    workers = [{"ended": 10, "cpu_seconds": 2.5}] * 4
    activity = {"cpu": 1, "system": 0.5, "young": 0.5, "span": 1}
    record = steady_job([{"threads_seen": seen, "workers": workers, "activity": activity}], 1)
    record["profile"][0]["load"]["starts"] = [50] * 100
    assert [finding["cause"] for finding in judge(record)["findings"]] == causes


def test_hosts_are_aligned_where_mpi_init_returns(judge):
    record = load("imbalance.openmpi-imbalance.planted")
    expected = judge(record)["efficiency"]["load_balance"]
    task = record["profile"][0]
    late = copy.deepcopy(task) | {"host": "other", "load": {}, "ranks": [task["ranks"].pop()]}
    skipped = int(0.8 * late["ranks"][0]["mpi"]["joined"] / task["interval_seconds"])
    rank, seconds = late["ranks"][0], skipped * task["interval_seconds"]
    rank["activity"] = {name: series[skipped:] for name, series in rank["activity"].items()}
    rank["ended"] -= seconds
    rank["mpi"]["joined"] -= seconds
    late["seconds"] -= seconds
    task["load"] = {}
    record["profile"].append(late)
    assert skipped > 0
    assert judge(record)["efficiency"]["load_balance"] == pytest.approx(expected, abs=0.01)


def test_waiting_for_a_busy_gpu_is_no_stall(judge):
    record = load("stall.python-polling.planted")
    ranks_of(record)[0]["activity"]["gpu"] = [record["profile"][0]["interval_seconds"]] * 128
    assert judge(record)["findings"] == []


def test_one_thread_loses_only_the_cpus_that_were_asked_for(judge):
    record = load("gc.r-garbage.cured")
    assert judge(record)["efficiency"]["cpus"] == 1
    ranks_of(record)[0] |= {"asked_threads": 2, "bound_cpus": 2}
    [finding] = judge(record)["findings"]
    assert (finding["cause"], finding["share"]) == ("serial", pytest.approx(0.5, abs=0.06))
