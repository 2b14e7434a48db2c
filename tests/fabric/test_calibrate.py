"""`fabric calibrate` on the forms in which people keep nccl-tests' output."""

import html
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parents[1] / "fixtures/fabric-v1/calibrated.yaml"
SIZES = [2**power for power in range(15, 34, 2)]
PAIR = "h100:servers=2"


def seconds(oarlock, fabric, size, operation="allreduce", ranks=16):
    words = [fabric, "--traffic", f"{operation}:{size},ranks={ranks}", "--routing=ecmp"]
    return oarlock.json("fabric", "predict", *words)["completion_seconds"]


def table(times, ranks=16, each=8, operation="allreduce", checks=("0", "0")):
    """As nccl-tests 2.13 prints it, which does not name its program."""
    lines = ["# nThread 1 nGpus 1 minBytes 32768 maxBytes 8589934592 step: 4(factor)", "#"]
    lines += [
        f"#  Rank {at:2} Group  0 Pid  7{at} on node{at // each} device  {at % each} [0x18] H100"
        for at in range(ranks)
    ]
    lines += ["#  size  count  type  redop  root  time  algbw  busbw #wrong"]
    parts = 1 if operation in ("allreduce", "broadcast") else ranks
    factor = {"allreduce": 2 - 2 / ranks, "broadcast": 1}.get(operation, 1 - 1 / ranks)
    redop, root = "sum" if "reduce" in operation else "none", 0 if operation == "broadcast" else -1
    for size, time in times.items():
        figures = f"{time * 1e6:9.2f} {size / time / 1e9:7.2f} {factor * size / time / 1e9:7.2f}"
        both = "".join(f"{figures} {check:>6}" for check in checks)
        lines.append(f"{size:12} {size // 4 // parts:13}     float {redop:>7} {root:7} {both}")
    return "\n".join(
        [*lines, "# Out of bounds values : 0 OK", "# Avg bus bandwidth    : 100", "#", ""]
    )


def calibrate(oarlock, fabric, text, *flags):
    (oarlock.folder / "run.log").write_text(text)
    return oarlock.json("fabric", "calibrate", fabric, "run.log", *flags)


PLAIN = {size: 30e-6 + size / 250e9 for size in SIZES}


def test_three_sizes_recover_planted_factors_and_the_file_predicts_the_others(oarlock):
    planted = {"latency": 2.5, "bandwidth": 0.8, "ramp": 0.5}
    keys = "".join(f"network-{key}: {value}\n" for key, value in planted.items())
    (oarlock.folder / "real.yaml").write_text(f"calibrated: {PAIR}\n{keys}")
    times = {size: seconds(oarlock, "real.yaml", size) for size in SIZES}
    three = {size: times[size] for size in (SIZES[0], SIZES[5], SIZES[-1])}
    report = calibrate(oarlock, PAIR, table(three), "-o", "fitted.yaml")
    assert report["network"] == pytest.approx(planted, rel=0.2)
    assert report["nvlink"] == {"latency": 1, "bandwidth": 1, "ramp": 1}
    assert report["findings"] == [] and report["calibrated_error"] < 0.02 < report["preset_error"]
    for size, time in times.items():
        assert seconds(oarlock, "fitted.yaml", size) == pytest.approx(time, rel=0.02)


def test_a_second_calibration_keeps_the_factors_that_it_does_not_measure(oarlock):
    first = calibrate(oarlock, PAIR, table(PLAIN), "-o", "first.yaml")
    second = calibrate(oarlock, "first.yaml", table(PLAIN, ranks=8), "-o", "second.yaml")
    assert (
        second["network"] == pytest.approx(first["network"], rel=1e-5)
        and second["nvlink"] != first["nvlink"]
    )
    assert seconds(oarlock, "second.yaml", 2**30) == seconds(oarlock, "first.yaml", 2**30)


def test_small_sizes_alone_leave_the_bandwidth_as_it_was(oarlock):
    first = calibrate(oarlock, PAIR, table(PLAIN), "-o", "first.yaml")["network"]
    second = calibrate(oarlock, "first.yaml", table({8: 90e-6, 16384: 300e-6}))["network"]
    assert second["latency"] > 2 * first["latency"]
    assert second | {"latency": 0} == pytest.approx(first | {"latency": 0}, rel=1e-5)


def test_a_link_at_half_its_rate_is_reported(oarlock):
    slow = {size: seconds(oarlock, PAIR + ",rate=100Gbps", size) for size in SIZES[5:]}
    [finding] = calibrate(oarlock, PAIR, table(slow))["findings"]
    assert "that its links should give" in finding and "slow link" in finding
    [finding] = calibrate(oarlock, PAIR + ",adapters=1", table(PLAIN))["findings"]
    assert "lacks adapters" in finding
    wrong = table(PLAIN).replace("0 OK", "3 FAILED")
    assert "wrong values" in calibrate(oarlock, PAIR, wrong)["findings"][0]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "".join(f"[1,0]<stdout>:{line}\n" for line in text.splitlines()),
        lambda text: "".join(f"  0: {line}\n" for line in text.splitlines()),
        lambda text: "".join(f"[prterun-n1-7@1,0]<stdout>:{line}\n" for line in text.splitlines()),
        lambda text: "".join(f"2025-03-01 10:00:00 {line}\n" for line in text.splitlines()),
        lambda text: text.replace("-1 ", "-1node0:71:71 [0] NCCL INFO Launch mode Parallel\n"),
        lambda text: text + "# Collective test starting: sendrecv_perf\n" + table(PLAIN),
        lambda text: table(PLAIN, ranks=32, checks=("0", "N/A")) + text,
        lambda text: text.replace("-1 ", "-1[0] ").replace("\n", "\n[0]"),
        lambda text: text.replace("\n", "\nnode0:71:71 [0] NCCL INFO 16 coll channels, 2 p2p\n"),
        lambda text: text.replace("      -1 ", " ").replace("Group  0 ", ""),
        lambda text: "$ mpirun -np 16 ./all_reduce_perf -b 32K\n" + text,
    ],
)
def test_a_log_as_people_keep_it_gives_the_same_fit(oarlock, save):
    assert calibrate(oarlock, PAIR, save(table(PLAIN))) == calibrate(oarlock, PAIR, table(PLAIN))


def test_each_table_of_a_log_tells_its_collective_and_ranks(oarlock):
    names = ["allreduce", "allgather", "reduce-scatter", "broadcast"]
    text = "".join(table(PLAIN, operation=name) for name in names)
    text += table(PLAIN, ranks=4, operation="alltoall", checks=("0", "N/A"))
    unlisted = "\n".join(line for line in table(PLAIN, ranks=8).splitlines() if "Rank" not in line)
    tables = calibrate(oarlock, PAIR, text + unlisted)["tables"]
    found = [(one["collective"], one["ranks"]) for one in tables]
    assert found == [*((name, 16) for name in names), ("alltoall", 4), ("allreduce", 8)]


def test_ranks_sit_on_as_many_machines_as_in_the_run(oarlock):
    [size] = calibrate(oarlock, PAIR, table({2**30: 0.02}, ranks=2, each=1))["tables"][0]["sizes"]
    assert size["preset_seconds"] == seconds(oarlock, PAIR + ",gpus=1", 2**30, ranks=2)


def test_the_file_holds_any_description_with_its_flags(oarlock):
    (oarlock.folder / "more.conf").write_text('# "née"\nSwitchName=s Nodes=node[0-3]\n')
    (oarlock.folder / "topology.conf").write_text("Include more.conf\n")
    flags = ["--gpu", "a100:gpus=1", "--host-rate", "1600Gbps", "-o", "fitted.yaml"]
    report = calibrate(oarlock, "topology.conf", table(PLAIN, ranks=4, each=1), *flags)
    for name in ("more.conf", "topology.conf"):
        (oarlock.folder / name).unlink()
    expected = report["tables"][0]["sizes"][-1]["calibrated_seconds"]
    assert seconds(oarlock, "fitted.yaml", SIZES[-1], ranks=4) == pytest.approx(expected, rel=1e-4)


def test_the_stored_file_of_version_1_opens(oarlock):
    ratio = seconds(oarlock, FIXTURE, 2**40) / seconds(oarlock, PAIR, 2**40)
    assert ratio == pytest.approx(2, rel=0.01)


def test_the_page_has_plots_and_keeps_names_as_text(oarlock):
    (oarlock.folder / "<b>.yaml").write_text("kind: h100\nservers: 2")
    calibrate(oarlock, "<b>.yaml", table(PLAIN), "--plot", "page.html")
    page = (oarlock.folder / "page.html").read_text()
    assert page.count("<svg") == 2 and "nan" not in page
    assert "<b>.yaml" in html.unescape(page) and "<b>.yaml" not in page


@pytest.mark.parametrize(
    ("fabric", "text", "message"),
    [
        (PAIR, "", "no collectives"),
        (PAIR, table({}), "no collectives"),
        (PAIR, table(PLAIN).partition("# Out")[0][:-70], "cut short"),
        (PAIR, table(PLAIN).partition("# Out")[0] + table(PLAIN), "cut short"),
        (PAIR, table(PLAIN, operation="allgather", checks=("N/A", "N/A")), "give --collective"),
        (PAIR, table(PLAIN).replace("#  Rank 15", "#  Rank 31"), "not that of allreduce on 32"),
        (PAIR, table(PLAIN).replace("Group  0", "Group  1"), "split into groups"),
        (PAIR, table(PLAIN, ranks=24), "more machines than the fabric has"),
        (PAIR, table(PLAIN, each=16), "more ranks on 'node0'"),
        (PAIR, table(PLAIN, ranks=1), "one rank"),
        ("fat-tree:k=4", table(PLAIN), "needs a fabric with GPUs"),
    ],
    ids=lambda value: value[:30],
)
def test_a_log_that_cannot_serve_is_refused_and_nothing_is_written(oarlock, fabric, text, message):
    (oarlock.folder / "run.log").write_text(text)
    words = ["fabric", "calibrate", fabric, "run.log", "-o", "fitted.yaml"]
    assert message in oarlock.run(*words, code=2).stderr
    assert not (oarlock.folder / "fitted.yaml").exists()


def test_the_output_does_not_replace_the_log(oarlock):
    (oarlock.folder / "run.log").write_text(table(PLAIN))
    words = ["fabric", "calibrate", PAIR, "run.log", "-o", "run.log"]
    assert "an input too" in oarlock.run(*words, code=2).stderr
