"""Queries on a table of taxi trips, and on one of many groups, cold, against DuckDB on Parquet."""

import json
import math
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import report
from bench.processes import evict, run, run_with_peak_rss
from bench.workspace import Workspace, oarlock

ROWS = 100_000_000
GROUP_ROWS = 1_000_000
SUMMED = ("fare_amount", "extra", "tip_amount", "tolls_amount", "total_amount")
SUMS = ", ".join(f"sum({name})" for name in SUMMED)
# The distances are log-normal, and these are their upper 0.03% and 0.001%.
FILTERS = {"0.03%": "trip_distance >= 36.2", "0.001%": "trip_distance >= 76.6"}


def draw_trips(random: np.random.Generator, first: int) -> pa.Table:
    distance = random.lognormal(0.5, 0.9, GROUP_ROWS).round(2)
    fare = (2 * (2.5 + 2.5 * distance + random.exponential(2, GROUP_ROWS))).round() / 2
    extra = random.choice([0, 0.5, 1, 2.5], GROUP_ROWS)
    tip = (fare * random.uniform(0.1, 0.3, GROUP_ROWS) * (random.random(GROUP_ROWS) < 0.7)).round(2)
    tolls = random.choice([0, 6.55, 13.75], GROUP_ROWS, p=[0.94, 0.05, 0.01])
    seconds = 1_600_000_000 + np.arange(first, first + GROUP_ROWS) // 3
    amounts = fare, extra, tip, tolls, (fare + extra + tip + tolls).round(2)
    return pa.table(
        {
            "pickup_time": pa.array(seconds, pa.timestamp("s")),
            "pickup_zip": random.integers(10001, 10300, GROUP_ROWS, np.int32),
            "trip_distance": distance,
            **dict(zip(SUMMED, amounts, strict=True)),
        }
    )


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect().execute("set enable_progress_bar = false")


def make_tables(workspace: Workspace) -> tuple[Path, Path]:
    """The Parquet file is as DuckDB writes one, in a folder of its own."""
    parquet, dataset = workspace.folder / "trips/trips.parquet", workspace.folder / "trips.oar"
    if not (dataset / "manifest.json").exists():
        parquet.parent.mkdir(exist_ok=True)
        random = np.random.default_rng(1)
        parts = (draw_trips(random, first) for first in range(0, ROWS, GROUP_ROWS))
        schema = draw_trips(np.random.default_rng(0), 0).schema
        batches = (batch for part in parts for batch in part.to_batches())
        trips = pa.RecordBatchReader.from_batches(schema, batches)
        connect().from_arrow(trips).write_parquet(str(parquet))
        assert pq.read_metadata(parquet).num_rows == ROWS
        run(oarlock("table", "import", parquet, dataset))
    return parquet, dataset


def sectors_read() -> int:
    """By this process's children, as the kernel counts them: checksums and all."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock


class Contest:
    """One query. Oarlock's time is its whole process's, and DuckDB's only that of the query."""

    def __init__(self, parquet: Path, dataset: Path, where: str, key: str | None = None) -> None:
        self.parquet, self.dataset = parquet, dataset
        self.flags = [f"--where={where}", f"--select=count(*), {SUMS}"]
        self.sql = f"count(*), {SUMS} from '{parquet}' where {where}"
        if key:
            self.flags.append(f"--group-by={key}")
            self.sql = f"{key}, {self.sql} group by 1 order by 1"
        self.report: dict[str, Any] = {}
        self.bytes_read = 0

    def ours(self) -> float:
        evict(self.dataset)
        before = sectors_read()
        finished = run(oarlock("table", "query", self.dataset, *self.flags))
        self.bytes_read = 512 * (sectors_read() - before)
        self.report = json.loads(finished.output)
        return finished.seconds

    def peer(self) -> float:
        evict(self.parquet.parent)
        with connect() as connection:
            start = time.perf_counter()
            rows = connection.execute(f"select {self.sql}").fetchall()
            seconds = time.perf_counter() - start
        for own, other in zip(self.report["rows"], rows, strict=True):
            assert all(map(partial(math.isclose, rel_tol=1e-9), own, other)), (own, other)
        return seconds

    def compare(self, work: str, repeats: int, at_most: float | None = None) -> None:
        ours, peer = report.medians(repeats, self.ours, self.peer)
        shown = report.seconds(ours), f"DuckDB {report.seconds(peer)}"
        report.row(work, *shown, ours / peer, at_most=at_most)


def compare_scan(parquet: Path, dataset: Path, repeats: int) -> None:
    """Both sides run in this process, and each opens its table while it is timed."""
    from oarlock import Table

    where, answers = FILTERS["0.001%"], []

    def seconds(folder: Path, relation_of: Callable[[Any], Any]) -> float:
        evict(folder)
        with connect() as connection:
            start = time.perf_counter()
            answers.append(relation_of(connection).order(", ".join(SUMMED)).fetchall())
            return time.perf_counter() - start

    def through_scan(connection: Any) -> Any:
        return connection.from_arrow(Table(dataset).scan(SUMMED, where))

    def from_parquet(connection: Any) -> Any:
        return connection.sql(f"select {', '.join(SUMMED)} from '{parquet}' where {where}")

    sides = partial(seconds, dataset, through_scan), partial(seconds, parquet.parent, from_parquet)
    report.medians(1, *sides)
    ours, peer = report.medians(repeats, *sides)
    assert answers[0] and all(answer == answers[0] for answer in answers)
    shown = report.seconds(ours), f"DuckDB {report.seconds(peer)}"
    report.row("0.001% of the rows, through scan into DuckDB", *shown, peer / ours, at_least=3)


def make_visits(folder: Path, shape: str) -> tuple[Path, Path]:
    parquet, dataset = folder / f"visits-{shape}/visits.parquet", folder / f"visits-{shape}.oar"
    if not (dataset / "manifest.json").exists():
        parquet.parent.mkdir(exist_ok=True)
        random, rows = np.random.default_rng(1), 10_000_000
        visits = pa.table(
            {"n": random.integers(0, 3_000_000, rows), "paid": random.integers(0, 9999, rows) / 100}
        )
        user = "n" if shape == "integer" else "'user-' || md5(n::text)[:16]"
        connect().from_arrow(visits).select(f"{user} as id, paid").write_parquet(str(parquet))
        run(oarlock("table", "import", parquet, dataset))
    return parquet, dataset


def compare_many_groups(workspace: Workspace, shape: str) -> None:
    parquet, dataset = make_visits(workspace.folder, shape)
    own_file, their_file = workspace.folder / "groups.csv", workspace.folder / "their-groups.csv"
    select, peaks = "count(*) as visits, sum(paid) as paid", []

    def ours() -> float:
        evict(dataset)
        flags = "--group-by=id", f"--select={select}", "--memory=256MB", f"--output={own_file}"
        finished, peak = run_with_peak_rss(oarlock("table", "query", dataset, *flags))
        peaks.append(peak)
        return finished.seconds

    def peer() -> float:
        evict(parquet.parent)
        with connect() as connection:
            connection.execute("set memory_limit = '256MB'")
            connection.execute(f"set temp_directory = '{workspace.folder}/duckdb-scratch'")
            rows = f"select id, {select} from '{parquet}' group by id order by id"
            start = time.perf_counter()
            connection.execute(f"copy ({rows}) to '{their_file}'")
            return time.perf_counter() - start

    own, other = report.medians(workspace.repeats, ours, peer)
    found, expected = pyarrow.csv.read_csv(own_file), pyarrow.csv.read_csv(their_file)
    assert found.select([0, 1]) == expected.select([0, 1])
    assert np.allclose(found["paid"], expected["paid"])
    work = f"{len(found):,} groups by {shape}, peak RSS {report.mebibytes(max(peaks))}"
    report.row(work, report.seconds(own), f"DuckDB {report.seconds(other)}", own / other, at_most=1)


def measure_groups(workspace: Workspace) -> None:
    report.heading("10,000,000 rows grouped in 256 MB, sorted and written as CSV, cold")
    for shape in "integer", "text":
        compare_many_groups(workspace, shape)


def measure(workspace: Workspace) -> None:
    parquet, dataset = make_tables(workspace)
    columns = json.loads(run(oarlock("table", "info", dataset)).output)["columns"]
    stored = sum(each["bytes"] for each in columns if each["name"] in (*SUMMED, "trip_distance"))
    report.heading(f"Five sums over {ROWS:,} trips, cold")
    for (kept, where), most in zip(FILTERS.items(), (1.5, 1), strict=True):
        contest = Contest(parquet, dataset, where)
        contest.compare(f"{kept} of the rows", workspace.repeats, most)
        read = contest.bytes_read
        shown = report.mebibytes(read), f"the six columns' {report.mebibytes(stored)}"
        report.row(f"{kept}: bytes read", *shown, read / stored, at_most=round(1 / 3, 3))
    everything = Contest(parquet, dataset, "trip_distance >= 0", "pickup_zip")
    everything.compare("All rows, in 299 groups", workspace.repeats, 1)
    Contest(parquet, dataset, "trip_distance >= 0").compare("All rows", workspace.repeats)
    listed = ", ".join(str(cents / 100) for cents in range(300, 30_300, 6))
    long_list = Contest(parquet, dataset, f"total_amount in ({listed})")
    long_list.compare("Totals in a list of 5,000", workspace.repeats)
    compare_scan(parquet, dataset, workspace.repeats)
