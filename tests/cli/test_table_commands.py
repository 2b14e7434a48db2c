"""`oarlock table` on the files that users have, on ranks, and within its budget."""

import gzip
import json
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

CLEAN = """zip,city,day,amount,count
01067,Zürich,2024-01-31,1234.5,1
01067,Bern,2024-02-01,-0.25,
80331,Zürich,2024-02-02,3,1200
"""
GERMAN = """zip;city;day;amount;count
01067;Zürich;31.01.2024;1.234,5;1
01067;Bern;01.02.2024;-0,25;
80331;Zürich;02.02.2024;3;1.200
"""
AMERICAN = """Sales,,,,,
,,,,,
zip,city,day,amount,count,
01067,Zürich,1/31/2024,"1,234.50",1,
01067,Bern,2/1/2024, -0.25,N/A,
80331,Zürich,2/2/2024,3,"1,200",
,,,,,
"""
SAVED = {
    "clean": CLEAN.encode(),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "semicolons and decimal commas": GERMAN.encode("cp1252"),
    "declared separator": ("sep=;\n" + GERMAN).encode(),
    "title and padding": AMERICAN.encode(),
    "spaces and named months": CLEAN.replace(",", ", ")
    .replace("2024-01-31", "31 Jan 2024")
    .replace("2024-02-01", "1-Feb-2024")
    .replace("2024-02-02", "2 February 2024")
    .encode(),
    "gzip": gzip.compress(CLEAN.encode()),
}


def query(oarlock, path, select, *flags, **options):
    return oarlock.json("table", "query", path, "--select", select, *flags, **options)


def refusal(oarlock, path, *flags):
    return oarlock.run("table", "query", path, "--select=count(*)", *flags, code=2).stderr


@pytest.fixture
def trips(oarlock):
    """The columns of trips.oar."""
    random, rows = np.random.default_rng(1), 600_000
    columns = {"id": np.arange(rows), "zone": random.integers(0, 30_000, rows)}
    columns["fare"] = random.normal(size=rows)
    pq.write_table(pa.table(columns), oarlock.folder / "trips.parquet")
    assert oarlock.json("table", "import", "trips.parquet", "trips.oar")["row_count"] == rows
    return columns


@pytest.mark.parametrize("form", SAVED)
def test_a_spreadsheets_csv_gives_the_clean_files_result(oarlock, form):
    (oarlock.folder / "t.csv").write_bytes(SAVED[form])
    select = "sum(amount), sum(count), min(day), max(city)"
    report = query(oarlock, "t.csv", select, "--group-by=zip")
    assert report["columns"] == ["zip", *select.split(", ")]
    assert report["rows"] == [
        ["01067", 1234.25, 1, "2024-01-31", "Zürich"],
        ["80331", 3.0, 1200, "2024-02-02", "Zürich"],
    ]


@pytest.mark.parametrize(
    ("text", "flags", "least", "note"),
    [
        ("a,b\n1.250,10.100.200.101\n", [], 1.25, ""),
        pytest.param("a,b\n" + ",\n" * 300 + "7,x\n", [], 7, "left out 300 rows", id="margin"),
        ('b,a\n1,"say \\"hi\\", now"\n', [], 'say "hi", now', "as Spark writes"),
        ("a\n1\n\n3\n", [], 1, "left out 1 rows"),
        ("a,b\n01.02.2024,x\n", ["--dates=mdy"], "2024-01-02", ""),
        ("a,b\n1234567890123456789,x\nNaN,y\n", [], "1234567890123456789", ""),
        ('a,b,c\n1,"x,1\n2,y,2\n3,"z",3\n4,w,4\n', ["--quotes=none"], 1, ""),
        ("b,a\nx,2\nTotal sales,2\n", [], 2, "2 rows"),
    ],
)
def test_no_value_changes_and_no_row_goes_in_silence(oarlock, text, flags, least, note):
    words = "table", "query", "-", "--select=min(a)", "--json"
    result = oarlock.run(*words, *flags, input=text)
    assert json.loads(result.stdout)["rows"] == [[least]] and note in result.stderr


@pytest.mark.parametrize("is_coded", [False, True])
def test_an_import_of_long_repeated_text_keeps_its_budget(oarlock, is_coded):
    words = pa.DictionaryArray.from_arrays(np.arange(60_000) % 2, ["x" * 8000, "y" * 8000])
    pq.write_table(pa.table({"w": words}), oarlock.folder / "t.parquet", store_schema=is_coded)
    measure = ["time", "--format=%M", "--output=peak"]
    oarlock.run("table", "import", "t.parquet", "t.oar", "--memory=32M", prefix=measure)
    # Python and pyarrow come on top. The column has 460 MiB.
    assert int((oarlock.folder / "peak").read_text()) < 300 * 1024


def test_a_row_past_the_budgets_limit_is_refused(oarlock):
    (oarlock.folder / "t").write_bytes(b"a,b\n1," + b"x" * 2_500_000 + b"\n2,y\n")
    assert "t:2: the line is longer than" in refusal(oarlock, "t", "--memory=16M")
    assert query(oarlock, "t", "sum(a)", "--memory=256M")["rows"] == [[3]]


def test_dates_that_cannot_be_read_are_not_compared_as_text(oarlock):
    text = "at,n\n2024-03-15 13:05:00 UTC,1\n2024-03-15 09:00:00 UTC,2\n"
    where = "--where=at <= '2024-03-15 13:05:00'"
    assert query(oarlock, "-", "count(*)", where, input=text)["rows"] == [[2]]
    for days in (
        ["15/03/24", "16/03/24"],
        ["20240315T130500Z"],
        ["2024-03-15 13:05 CET"],
        ["2024-03-15", "2024-03-16", "soon"],
    ):
        pq.write_table(pa.table({"at": days}), oarlock.folder / "t.parquet")
        (oarlock.folder / "t.csv").write_text("\n".join(["at", *days]))
        for name in ("t.parquet", "t.csv"):
            assert "cannot be compared with the date" in refusal(oarlock, name, where)
    pq.write_table(pa.table({"at": ["2024-03-15", "2024-03-16"]}), oarlock.folder / "t.parquet")
    assert query(oarlock, "t.parquet", "count(*)", "--where=at <= '2024-03-15'")["rows"] == [[1]]


def test_a_zip_file_gives_all_its_members(oarlock):
    with zipfile.ZipFile(oarlock.folder / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Köln.csv", "a,b\n1,2\n")
        archive.writestr("Zürich.csv", "a,b\n3,4\n")
    assert query(oarlock, "t.zip", "sum(a)", env={"LC_ALL": "C"})["rows"] == [[4]]


def test_a_csv_table_needs_no_python(oarlock):
    for name, text in [("a.csv", "n\n1\n"), ("b.csv", "n\n2\n"), ("c.txt", "n\n4\n")]:
        (oarlock.folder / name).write_text(text)
    env = {"OARLOCK_PYTHON": "/absent"}
    assert query(oarlock, "*.csv", "sum(n)", "c.txt", env=env)["rows"] == [[7]]
    oarlock.run("table", "import", "a.csv", "c.txt", "t.oar", env=env)
    assert query(oarlock, "t.oar", "sum(n)", env=env)["rows"] == [[5]]


def test_a_column_without_values_takes_any_query(oarlock):
    report = query(
        oarlock, "-", "count(*), sum(b)", "--where=a = 1 or b > 2", input="a,b\n1,\n2,\n"
    )
    assert report["rows"] == [[1, None]]


def test_a_type_widens_after_the_first_block(oarlock):
    text = "a,b,c\n" + "1000,2000,\n" * 150_000 + "0.5,x,2024-01-01 10:00:00.5\n"
    report = query(oarlock, "-", "sum(a), max(b), max(c)", input=text)
    assert report["rows"] == [[150_000_000.5, "x", "2024-01-01 10:00:00.500000"]]


@pytest.mark.parametrize(
    ("text", "message", "flag", "least"),
    [
        ("a;b\n1.234;x\n", "--decimal comma or --decimal point", "--decimal=comma", 1234),
        ("a\n1,234\n2,500\n", "--decimal comma or", "--decimal=comma", 1.234),
        ("a,b\n01/02/2024,x\n", "--dates dmy or --dates mdy", "--dates=dmy", "2024-02-01"),
        ('a,b\n1.250,"1,2"\n', "--decimal comma or", "--decimal=point", 1.25),
        ("a\nRoe, Al\nDoe, Jo\n", "may be a title", "--separator=tab", "Doe, Jo"),
        ("a,2024\n1,2\n", "--header yes or --header no", "--header=yes", 1),
    ],
)
def test_a_doubt_is_left_to_a_flag(oarlock, text, message, flag, least):
    (oarlock.folder / "t.csv").write_text(text)
    assert message in refusal(oarlock, "t.csv")
    assert query(oarlock, "t.csv", "min(a)", flag)["rows"] == [[least]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "t is empty"),
        (b"a,b\n1,2\n3,4\n5\n", "t:4: '5' has 1 column"),
        (b"a,b\nx,1\nTotal,1\n", "a row of totals"),
        (b'a,b\n1,"x\n2,y\n', "t:2: a quote in"),
        (b"a,b,c\nx,y,1\n,Total,1\n", "a row of totals"),
        (b'a\tb\n1\t"x\n2\ty\n3\tz"\n', "--quotes none"),
        (b"PK\x03\x04\0\0", "cannot unpack t"),
        (b"PAR1\x15\0cut short", "cannot read t"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(oarlock, content, message):
    (oarlock.folder / "t").write_bytes(content)
    assert message in refusal(oarlock, "t")


@pytest.mark.parametrize("ending", ["parquet", "arrow", "csv"])
def test_a_spark_folder_is_imported_once_with_its_partitions(oarlock, ending):
    def write(year, values):
        path = oarlock.folder / f"out/year={year}/part-0.{ending}"
        path.parent.mkdir(parents=True)
        if ending == "csv":
            return path.write_text("".join(f"{cell}\n" for cell in ["n", *values]))
        writer = pq.write_table if ending == "parquet" else pyarrow.feather.write_feather
        return writer(pa.table({"n": values}), path)

    write(2023, [1, 2])
    write(2024, [4])
    (oarlock.folder / "out/_SUCCESS").touch()
    for is_first in (True, False):
        report = query(oarlock, "out", "sum(n)", "--group-by=year")
        assert (report["rows"], report["imported"]) == ([[2023, 3], [2024, 4]], is_first)
    write(2025, [0.5])
    assert query(oarlock, "out", "sum(n)")["rows"] == [[7.5]]


def test_text_in_an_output_is_no_formula(oarlock):
    words = pa.table({"w": ["=1+1", "", None, 'a,"b"', "-x"], "n": [-1, 2, 3, 4, 5]})
    pq.write_table(words, oarlock.folder / "t.parquet")
    query(oarlock, "t.parquet", "sum(n)", "--group-by=w", "--output=out.csv")
    written = (oarlock.folder / "out.csv").read_text()
    assert written == 'w,sum(n)\n"",2\n\'-x,5\n\'=1+1,-1\n"a,""b""",4\n,3\n'
    shown = oarlock.run("table", "query", "t.parquet", "--select=count(*), min(w)", "--where=n<0")
    assert shown.stdout == "count(*)  min(w)\n1         =1+1\n"


def test_only_blocks_with_survivors_are_read(oarlock, trips):
    whole = query(oarlock, "trips.oar", "sum(fare)")["bytes_read"]
    assert whole >= trips["fare"].nbytes
    scattered = query(oarlock, "trips.oar", "sum(fare)", "--where=zone = 7")
    assert scattered["rows"] == [[pytest.approx(trips["fare"][trips["zone"] == 7].sum())]]
    assert scattered["bytes_read"] < whole / 3
    near = query(oarlock, "trips.oar", "count(*), min(fare)", "--where=id between 70000 and 70009")
    assert near["rows"] == [[10, trips["fare"][70000:70010].min()]]
    assert near["bytes_read"] < whole / 25 and near["segments_skipped"] == 9


def test_ranks_give_the_same_bytes(oarlock, trips, mpi):
    words = "table", "query", "trips.oar", "--select=mean(fare)", "--group-by=zone", "--output=-"
    alone = oarlock.run(*words).stdout
    assert alone.count("\n") == 30_001
    assert oarlock.run(*words, "-n", 3, env={"OARLOCK_MPI": mpi.flavour}).stdout == alone


def test_a_job_on_a_gpu_gives_the_same_answer(oarlock):
    (oarlock.folder / "t.csv").write_text(CLEAN)
    oarlock.run("table", "import", "t.csv", "t.oar")
    oarlock.use_lanes()
    flags = "--where=day > '2024-01-31'", "--device=gpu"
    report = query(oarlock, "t.oar", "sum(amount)", *flags, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert report["rows"] == [[2.75]] and report["device"] != "cpu"


@pytest.mark.parametrize("mebibytes", [8, 100])
def test_any_number_of_groups_keeps_the_budget(oarlock, trips, mebibytes):
    assert "give --output" in refusal(oarlock, "trips.oar", "--group-by=id", "--memory=100M")
    flags = "--group-by=id", f"--memory={mebibytes}M", "--output=out.tsv"
    measure = ["time", "--format=%M", "--output=peak"]
    report = query(oarlock, "trips.oar", "max(zone), sum(fare)", *flags, prefix=measure)
    assert report["row_count"] == 600_000
    assert int((oarlock.folder / "peak").read_text()) < (mebibytes + 32) * 1024
    written = np.loadtxt(oarlock.folder / "out.tsv", skiprows=1)
    assert np.array_equal(written, np.column_stack(list(trips.values())))


@pytest.mark.parametrize("distinct", [1, 2000])
def test_groups_of_long_texts_keep_the_budget(oarlock, distinct):
    texts = [f"{number % distinct:050000}x" for number in range(2000)]
    source = pa.table({"id": np.arange(2000), "t": texts})
    pq.write_table(
        source, oarlock.folder / "t.parquet", row_group_size=2000 if distinct == 1 else 20
    )
    oarlock.run(
        "table", "import", "t.parquet", "t.oar", f"--memory={'1G' if distinct == 1 else '16M'}"
    )
    measure = ["time", "--format=%M", "--output=peak"]
    flags = "--group-by=t,id", "--memory=16M", "--output=/dev/null"
    assert query(oarlock, "t.oar", "max(t)", *flags, prefix=measure)["row_count"] == 2000
    assert int((oarlock.folder / "peak").read_text()) < (16 + 32) * 1024


def test_a_full_scratch_disk_is_named_and_leaves_nothing(oarlock, trips, small_disk):
    words = ["table", "query", "trips.oar", "--group-by=fare", "--memory=8M", "--scratch=small"]
    words += ["--select=sum(fare), mean(fare), min(fare)", "--output=out.csv"]
    before = set(oarlock.folder.iterdir())
    listing = ["sh", "-c", '"$@"; code=$?; ls -A small; exit $code', "sh"]
    result = oarlock.run(*words, code=1, prefix=[*small_disk, *listing])
    assert "scratch file in small" in result.stderr and "No space left" in result.stderr
    assert result.stdout == "" and set(oarlock.folder.iterdir()) == before


def test_plain_columns_give_rows_up_to_a_limit(oarlock, trips):
    kept = np.flatnonzero(trips["zone"] < 300)
    expected = [[trips["fare"][row], row] for row in kept]
    for flags in [], ["-n", 3]:
        words = "trips.oar", "fare, id", "--where=zone < 300", *flags
        assert query(oarlock, *words)["rows"] == expected
        assert query(oarlock, *words, "--limit=900")["rows"] == expected[:900]
        assert query(oarlock, "trips.oar", "*", "--output=all.csv", *flags)["rows"] is None
        written = np.loadtxt(oarlock.folder / "all.csv", skiprows=1, delimiter=",")
        assert np.array_equal(written, np.column_stack(list(trips.values())))
    words = "table", "query", "trips.oar", "--select=*", "--memory=16M"
    assert "give --output or --limit" in oarlock.run(*words, code=2).stderr


def test_damage_is_found(oarlock, trips):
    manifest = json.loads((oarlock.folder / "trips.oar/manifest.json").read_text())
    with (oarlock.folder / "trips.oar" / manifest["arrays"]["data"]["file"]).open("r+b") as data:
        data.seek(5000)
        data.write(b"damage")
    assert "fails its checksum" in refusal(oarlock, "trips.oar", "--where=id > 5")
