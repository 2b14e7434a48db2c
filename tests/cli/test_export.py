"""`graph export` beside NumPy, and beside a decoder that follows docs/formats.md."""

import json

import numpy as np
import pandas as pd
import pyarrow.feather
import pyarrow.parquet
import pytest
from graph_files import edges_for, peak_bytes, stored_arcs

ORDERS = ["ids", "degree", "neighbourhood"]


def rows_of(path, kind=float):
    return np.array([line.split("\t") for line in path.read_text().splitlines()], kind)


def exported(oarlock, *words):
    return oarlock.run("graph", "export", *words, "-o", "-", "-q").stdout


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("order", ORDERS)
def test_rows_are_in_the_order_of_the_ids_and_import_again(oarlock, folder, order, directed):
    random = np.random.default_rng(1)
    edges = edges_for(order, directed) * 3 - 30
    expected = np.column_stack([edges, random.uniform(0, 9, len(edges))])
    np.savetxt(folder / "in.tsv", random.permutation(expected), ["%d", "%d", "%.17g"], "\t")
    lone = random.choice(edges.max() // 3, 99, replace=False) * 3 + 1
    np.savetxt(folder / "lone.tsv", lone, "%d")
    flags = [] if directed else ["--undirected"]
    made = oarlock.json("graph", "import", "in.tsv", "g.oar", "--vertices", "lone.tsv", *flags)
    assert made["order"] == order

    for limits in (["--memory", "4M"], ["--threads", 3]):
        report = oarlock.json("graph", "export", "g.oar", "-o", "e.tsv", "--isolated", "v", *limits)
        assert (report["edges"], report["isolated_vertices"]) == (len(edges), 99)
        assert np.array_equal(rows_of(folder / "e.tsv"), expected)
        assert np.array_equal(rows_of(folder / "v").ravel(), np.sort(lone))

    decoded = np.column_stack(stored_arcs(folder / "g.oar", values="weights"))
    assert np.array_equal(decoded[directed | (decoded[:, 0] <= decoded[:, 1])], expected)

    oarlock.run("graph", "import", "e.tsv", "again.oar", "--vertices", "v", *flags)
    for algorithm in ["cc", "sssp"]:
        answers = [oarlock.values("graph", algorithm, name) for name in ["g.oar", "again.oar"]]
        assert answers[0] == answers[1]


@pytest.mark.parametrize("order", ["ids", "degree"])
def test_every_format_has_the_columns_and_the_type_of_the_ids(oarlock, folder, order):
    frame = pd.DataFrame(edges_for(order, True), columns=["source", "target"]).map("{:06}".format)
    frame.to_parquet(folder / "in.parquet")
    assert oarlock.json("graph", "import", "in.parquet", "g.oar")["order"] == order
    readers = {
        "e.csv": lambda path: pd.read_csv(path, dtype=str),
        "e.parquet": lambda path: pyarrow.parquet.read_table(path).to_pandas(),
        "e.arrow": lambda path: pyarrow.feather.read_table(path).to_pandas(),
    }
    for name, read in readers.items():
        oarlock.run("graph", "export", "g.oar", "-o", name)
        assert read(folder / name).to_dict("list") == frame.to_dict("list")


def test_long_ids_and_lists_that_span_pages_come_back(oarlock, folder):
    names = sorted([*(f"{at}{'y' * 40_000}" for at in range(9)), *map(str, range(30_000))])
    text = "".join(f"hub\t{name}\n" for name in names)
    (folder / "in.tsv").write_text(text)
    assert exported(oarlock, "in.tsv", "--header", "no", "--memory", "4M") == text


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
def test_ids_that_start_as_comments_do_come_back(oarlock, folder, suffix):
    pd.DataFrame({"source": ["#a", "% b", "1", "3"], "target": ["#b", "2", "2", "4"]}).to_parquet(
        folder / "in.parquet"
    )
    pd.DataFrame({"id": ["#z", "7"]}).to_parquet(folder / "lone.parquet")
    oarlock.run("graph", "import", "in.parquet", "g.oar", "--vertices", "lone.parquet")
    oarlock.run("graph", "export", "g.oar", "-o", f"e.{suffix}", "--isolated", f"v.{suffix}")
    header = ["--header", "no"] if suffix == "tsv" else []
    flags = ["--vertices", f"v.{suffix}", "--ids", "text", *header]
    again = oarlock.json("graph", "import", f"e.{suffix}", "again.oar", *flags)
    assert (again["vertices"], again["edges"]) == (9, 4)
    assert exported(oarlock, "again.oar") == exported(oarlock, "g.oar")


@pytest.mark.parametrize("text", ["z\n7\n8\n", "id\nz\n7\n8\n"])
def test_a_word_above_numbers_is_a_vertex_where_ids_are_words(oarlock, folder, text):
    (folder / "e.tsv").write_text("a\tb\n")
    (folder / "v.tsv").write_text(text)
    assert set(oarlock.values("graph", "cc", "e.tsv", "--vertices", "v.tsv")) == set("abz78")


def test_what_the_rows_lack_is_said(oarlock, folder):
    (folder / "in.txt").write_text("2 1 0.5\n1 2 2\n3 3 1\n")
    (folder / "lone.txt").write_text("9\n")
    oarlock.run("graph", "import", "in.txt", "g.oar", "--undirected", "--vertices", "lone.txt")
    result = oarlock.run("graph", "export", "g.oar", "-o", "-")
    assert result.stdout == "1\t2\t0.5\n3\t3\t1\n"
    assert "1 vertex without an edge; --isolated" in result.stderr and "--sums" in result.stderr
    assert exported(oarlock, "g.oar", "--sums") == "1\t2\t2.5\n3\t3\t1\n"
    report = json.loads(oarlock.run("graph", "export", "g.oar", "-o-", "-q", "--json").stderr)
    assert (report["isolated_vertices"], report["sums_left_out"]) == (1, True)


def test_a_graph_without_edges_has_a_header_alone(oarlock, folder):
    (folder / "m.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n2 2 0\n")
    oarlock.run("graph", "export", "m.mtx", "-o", "e.csv", "--isolated", "v.csv")
    assert (folder / "e.csv").read_text().split() == ["source,target"]
    assert (folder / "v.csv").read_text().split() == ["id", "1", "2"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--output FILE"),
        (["-o", "in.txt"], "--force"),
        (["-o", "out.xlsx"], "cannot write out.xlsx"),
        (["-o", "out", "--isolated", "out"], "out"),
        (["-o", "out", "--memory", "1M"], "--memory 4M"),
        (["-o", "out", "--vertices", "absent.txt"], "absent.txt"),
        (["-o", "out", "--sums", "--undirected", "--duplicates", "min"], "has not kept"),
    ],
)
def test_bad_usage_writes_nothing(oarlock, folder, flags, message):
    (folder / "in.txt").write_text("2 1 0.5\n1 2 2\n")
    assert message in oarlock.run("graph", "export", "in.txt", *flags, code=2).stderr
    assert {path.name for path in folder.iterdir()} <= {"in.txt", "cache"}


@pytest.mark.parametrize("name", ["out_pages", "out_index", "out_weights", "places"])
def test_damage_names_the_dataset_and_leaves_no_output(oarlock, folder, name):
    oarlock.run("graph", "generate", "kronecker:14", "g.oar", "--weighted")
    (path,) = (path for path in folder.glob(f"g.oar/{name}.*") if ".crc" not in path.name)
    data = bytearray(path.read_bytes())
    data[-9] ^= 1
    path.write_bytes(data)
    assert f"g.oar/{name}" in oarlock.run("graph", "export", "g.oar", "-o", "out", code=2).stderr
    assert not (folder / "out").exists()


def test_the_rows_do_not_depend_on_the_budget_and_stay_inside_it(oarlock, folder):
    """The places alone are larger than the sort's share of the budget."""
    oarlock.run("graph", "generate", "kronecker:18", "g.oar", "--weighted")
    command = ["graph", "export", "g.oar", "--threads", 8, "-o"]
    assert peak_bytes(oarlock, *command, "tight", "--memory", "4M") <= (4 + 32) << 20
    assert peak_bytes(oarlock, *command, "loose", "--memory", "64M") <= (64 + 32) << 20
    assert (folder / "tight").read_bytes() == (folder / "loose").read_bytes()
