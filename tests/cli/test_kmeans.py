"""oarlock kmeans beside scikit-learn, on the files that users have."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from jobs import spark_variables
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.metrics import pairwise_distances_argmin_min

FILES = ["--output", "centres.npy", "--labels", "labels.npy"]


def blobs(rows=3000, columns=6, clusters=5, **options):
    return make_blobs(rows, columns, centers=clusters, random_state=1, **options)[0]


def save(oarlock, **arrays):
    for name, array in arrays.items():
        np.save(oarlock.folder / f"{name}.npy", array)


def cluster(oarlock, *words, **options):
    """The report, the centres and the labels."""
    report = oarlock.json("kmeans", *words, *FILES, **options)
    return report, *(np.load(oarlock.folder / name) for name in FILES[1::2])


def assert_like_sklearn(found, points, start, **options):
    report, centres, labels = found
    points, start = np.asarray(points, float), np.asarray(start, float)
    expected = KMeans(len(start), init=start, n_init=1, **options).fit(points)
    assert report["iterations"] == expected.n_iter_
    assert report["inertia"] == pytest.approx(expected.inertia_, rel=1e-7)
    np.testing.assert_allclose(centres, expected.cluster_centers_, rtol=1e-13, atol=1e-9)
    np.testing.assert_array_equal(labels, expected.labels_)
    assert report["sizes"] == np.bincount(labels, minlength=len(start)).tolist()


@pytest.mark.parametrize(
    "dtype, offset", [("f4", 0), ("f4", 1e4), ("f4", -1e6), ("f8", 0), ("f8", 1e9)]
)
@pytest.mark.parametrize("limit, tolerance", [(300, 1e-4), (300, 0), (3, 1e-4)])
def test_it_matches_scikit_learn_from_one_start(oarlock, dtype, offset, limit, tolerance):
    points = (blobs(20_000, 19) + offset).astype(dtype)
    # Off the lattice of coarse floats, on which scikit-learn's rounding would decide ties.
    start = points[:9] + np.random.default_rng(1).random((9, 19))
    save(oarlock, points=points, start=start)
    flags = ["--iterations", limit, "--tolerance", tolerance]
    found = cluster(oarlock, "points.npy", "--init", "start.npy", *flags)
    assert_like_sklearn(found, points, start, max_iter=limit, tol=tolerance)


def test_an_empty_cluster_takes_the_farthest_point_as_in_scikit_learn(oarlock):
    points = blobs()
    start = np.vstack([points[:3], np.full((1, 6), 1e3), points[3:5]])
    save(oarlock, points=points, start=start)
    assert_like_sklearn(cluster(oarlock, "points.npy", "--init", "start.npy"), points, start)


def test_seeding_is_as_good_as_scikit_learns(oarlock):
    points = blobs(40_000, 32, 40, center_box=(-6, 6))
    save(oarlock, points=points)
    command = ["kmeans", "points.npy", "-k", 40, "--iterations", 0]
    ours = [oarlock.json(*command, "--seed", seed) for seed in range(8)]
    starts = (kmeans_plusplus(points, 40, random_state=seed)[0] for seed in range(8))
    theirs = [(pairwise_distances_argmin_min(points, start)[1] ** 2).sum() for start in starts]
    assert np.mean([report["inertia"] for report in ours]) < 1.1 * np.mean(theirs)


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", ">f4"]
)
def test_arrays_of_any_real_type_give_the_same_answer(oarlock, dtype):
    digits = load_digits().data - (8 if "i" in dtype or "f" in dtype else 0)
    points = (digits / (3 if "f" in dtype else 1)).astype(dtype)
    start = digits[:10] + np.random.default_rng(1).random((10, 64))
    start = start / 16 if dtype == "?" else start
    save(oarlock, points=points, start=start)
    assert_like_sklearn(cluster(oarlock, "points.npy", "--init", "start.npy"), points, start)


def test_arrays_of_any_layout_give_the_same_answer(oarlock):
    points = blobs(50_000)
    save(oarlock, c=points, fortran=np.asfortranarray(points), start=np.asfortranarray(points[:4]))
    header = repr({"descr": "<f8", "fortran_order": False, "shape": points.shape}).ljust(5001)
    prefix = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode()
    (oarlock.folder / "odd").write_bytes(prefix + points.tobytes())
    for name, imported in [("c.npy", False), ("fortran.npy", True), ("odd", False)]:
        found = cluster(oarlock, name, "--init", "start.npy")
        assert found[0]["imported"] == imported
        assert_like_sklearn(found, points, points[:4])

    save(oarlock, line=points[:, 2], start=points[:4, 2])
    for words in [["line.npy"], ["c.npy", "--columns", 3], ["fortran.npy", "--columns", 3]]:
        found = cluster(oarlock, *words, "--init", "start.npy")
        assert_like_sklearn(found, points[:, 2:3], points[:4, 2:3])


def test_text_is_imported_once_and_gives_the_same_answer(oarlock):
    points = blobs(20_000)
    np.savetxt(oarlock.folder / "points.txt.gz", points, header="a b c d e f")
    np.savetxt(oarlock.folder / "start.csv", points[:4], delimiter=",")
    text = gzip.decompress((oarlock.folder / "points.txt.gz").read_bytes()).decode()
    german = text[2:].replace(" ", ";").replace(".", ",").replace("\n", "\r\n")
    (oarlock.folder / "german.csv").write_text(german, "utf-16")
    (oarlock.folder / "parts").mkdir()
    for number, part in enumerate(np.array_split(points, 3)):
        np.savetxt(oarlock.folder / f"parts/part-{number}", part, header="a b c d e f", comments="")
    for name in ["points.txt.gz", "german.csv", "parts"]:
        for imported in [True, False]:
            found = cluster(oarlock, name, "--init", "start.csv")
            assert found[0]["imported"] == imported
            assert_like_sklearn(found, points, points[:4])
    assert_like_sklearn(
        cluster(oarlock, "-", "--init", "start.csv", input=text), points, points[:4]
    )


def test_columns_that_are_left_out_are_told_and_a_start_is_matched_by_name(oarlock):
    iris = load_iris().data
    rows = [f"{n},{','.join(map(str, row))},flower" for n, row in enumerate(iris)]
    (oarlock.folder / "iris.csv").write_text("\n".join([",a,b,c,d,species", *rows]))
    for _ in range(2):
        notes = oarlock.run("kmeans", "iris.csv", "-k", 3).stderr
        assert "column 1 to be an index" in notes and "('species') to be text" in notes
    (oarlock.folder / "start.csv").write_text("a,b,d\n5.01,3,0.23\n6.07,3,2.11\n")
    found = cluster(oarlock, "iris.csv", "--columns", "d,a", "--init", "start.csv")
    assert_like_sklearn(found, iris[:, [3, 0]], [[0.23, 5.01], [2.11, 6.07]])


@pytest.mark.parametrize(
    "text, points",
    [
        ("name,x\nann,1\n##s,2\n", 2),
        ("1,5\n# 2,3\n4,1\n", 2),
        ("1\n\n4\n", 2),
        (",0,1\n0,5,6\n,0,1\n1,7,8\n", 2),
        ("x,y\n1,5\n4,1\n,\n", 2),
        ("1.5,,2\n4.5,,1\n", 2),
    ],
)
def test_only_rows_of_numbers_are_points(oarlock, text, points):
    assert oarlock.json("kmeans", "-", "-k", 2, input=text)["points"] == points


def test_a_start_is_never_matched_to_the_wrong_columns(oarlock):
    (oarlock.folder / "points.csv").write_text("a,b,c,d\n1,20,30,40\n")
    command = ["kmeans", "points.csv", "--init", "-", "--iterations", 0]
    for start in ["D,C,B,A\n40,30,20,1\n", "0,1,2,3\n1,20,30,40\n", "w,x,y,z\n1,20,30,40\n"]:
        assert oarlock.json(*command, input=start)["inertia"] == 0
    for start, message in [("d,c,b,aa\n4,3,2,1\n", "no column 'a'"), ("1,2\n3\n4,5\n", "edited")]:
        assert message in oarlock.run(*command, input=start, code=2).stderr


def test_ranks_write_to_a_shells_pipe(oarlock):
    (oarlock.folder / "points.txt").write_text("1\n2\n")
    shell = ["bash", "-c", '"$@" --labels >(cat >labels); wait $!', "bash"]
    oarlock.run("kmeans", "points.txt", "-k", 1, "-n", 2, prefix=shell)
    assert (oarlock.folder / "labels").read_text() == "0\n0\n"


def test_text_outputs_hold_the_same_values_and_serve_as_a_start(oarlock):
    save(oarlock, points=blobs())
    report, centres, labels = cluster(oarlock, "points.npy", "-k", 4)
    assert (centres.dtype, labels.dtype) == (np.float64, np.int32)
    oarlock.run("kmeans", "points.npy", "-k", 4, "-o", "c.csv", "--labels", "l.txt")
    written = np.loadtxt(oarlock.folder / "c.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(written, centres)
    np.testing.assert_array_equal(np.loadtxt(oarlock.folder / "l.txt", dtype=int), labels)
    words = ["points.npy", "--init", "c.csv", "--iterations", 0, "--labels", "-", "--json"]
    again = oarlock.run("kmeans", *words)
    assert again.stdout.split() == list(map(str, labels))
    assert json.loads(again.stderr)["inertia"] == report["inertia"]


def test_a_dataset_of_version_1_opens(oarlock):
    fixture = Path(__file__).parents[1] / "fixtures/points-v1.oar"
    shutil.copytree(fixture, oarlock.folder / "points.oar")
    _, centres, _ = cluster(oarlock, "points.oar", "-k", 2)
    assert sorted(centres.tolist()) == [[0.5, 1], [10.5, 11]]


def test_beyond_memory_it_stays_in_its_budget_and_changes_no_bit(oarlock):
    # Four bytes for each point would not fit either.
    points = np.random.default_rng(1).random((12_000_000, 2), dtype="f4")
    save(oarlock, points=points)
    words = ["points.npy", "-k", 6, "--iterations", 2]
    expected = cluster(oarlock, *words, "--threads", 1)
    timed = ["time", "--format=%M", "--output=rss"]
    report, centres, labels = cluster(oarlock, *words, "--memory", "4M", prefix=timed)
    assert int((oarlock.folder / "rss").read_text()) < (4 + 32) * 1024
    assert report["bytes_read"] > 3 * points.nbytes > 2 * expected[0]["bytes_read"]
    assert np.array_equal(centres, expected[1]) and np.array_equal(labels, expected[2])


def test_ranks_give_the_same_answer(oarlock, mpi):
    # So many centres are reduced in slices.
    points = blobs(9000, 100).astype("f4")
    save(oarlock, points=points, start=points[:128])
    words = ["points.npy", "--iterations", 4]
    _, centres, labels = cluster(oarlock, *words, "-k", 128)
    found = cluster(oarlock, *words, "-k", 128, "-n", 3, "--mpi", mpi.flavour, "--threads", 1)
    assert found[0]["ranks"] == 3
    np.testing.assert_allclose(found[1], centres, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(found[2], labels)
    words += ["--init", "start.npy"]
    found = cluster(oarlock, *words, "-n", 2, "--mpi", mpi.flavour)
    assert_like_sklearn(found, points, points[:128], max_iter=4)
    found = cluster(oarlock, *words, prefix=[*mpi.launcher, "-n", "2"])
    assert_like_sklearn(found, points, points[:128], max_iter=4)


@pytest.mark.parametrize(
    "centres, labels", [("a/x.npy", "b/x.npy"), ("x.npy", "file://{}/b/y.npy")]
)
def test_a_spark_job_brings_back_all_outputs(oarlock, centres, labels):
    oarlock.env |= spark_variables(3, oarlock.folder)
    points = blobs(40_000)
    save(oarlock, points=points, start=points[:4])
    for name in "ab":
        (oarlock.folder / name).mkdir()
    labels = labels.format(oarlock.folder)
    words = ["points.npy", "--init", "start.npy", "-o", centres, "--labels", labels]
    words += ["--distances", Path(centres).name if "/" in centres else "far.npy"]
    report = oarlock.json("kmeans", *words, "--on", "local[2]", "-n", 2)
    assert np.square(np.load(oarlock.folder / words[-1])).sum() == pytest.approx(report["inertia"])
    arrays = (np.load(oarlock.folder / name.removeprefix("file://")) for name in (centres, labels))
    assert_like_sklearn((report, *arrays), points, points[:4])
    assert not list(oarlock.folder.rglob(".oarlock-*"))


@pytest.mark.parametrize("ranks", [1, 2])
def test_bad_input_exits_with_2_and_leaves_no_output(oarlock, ranks):
    points = blobs(40_000)
    holed = points.copy()
    holed[12_345, 4] = np.nan
    save(oarlock, points=points, holed=holed, narrow=points[:3, :5], bad=holed[12_344:12_347])
    save(oarlock, cube=np.ones((4, 3, 2)), none=np.ones((0, 3)), waves=np.ones((4, 2), complex))
    save(oarlock, wide=np.ones((300, 4000), "u1"), many=np.ones((80_000, 6)))
    (oarlock.folder / "cut.npy").write_bytes((oarlock.folder / "points.npy").read_bytes()[:999])
    (oarlock.folder / "ragged.csv").write_text("1,2\n" * 99_999 + "3\n4,5\n6\n")
    (oarlock.folder / "empty.csv").write_text("x,y\n")
    for words, message in [
        (["holed.npy", "-k", 3], "holed.npy: row 12345, column 4 (counted from 0) is NaN"),
        (["points.npy", "-k", 40_001], "more clusters than points"),
        (["points.npy"], "give --clusters"),
        (["points.npy", "-k", 3, "--init", "narrow.npy"], "the shape (3, 5)"),
        (["points.npy", "-k", 4, "--init", "bad.npy"], "columns: (4, 6)"),
        (["points.npy", "--init", "bad.npy"], "bad.npy: row 1, column 4"),
        (["points.npy", "-k", 3, "--header", "yes"], "--header does not apply"),
        (["points.npy", "-k", 3, "--tolerance", "-1"], "--tolerance"),
        (["wide.npy", "-k", 300, "--memory", "1M"], "is too small"),
        (["points.npy", "--init", "many.npy", "--memory", "1M"], "too small for the 80,000"),
        (["cube.npy", "-k", 2], "reshape(len(x), -1)"),
        (["none.npy", "-k", 2], "holds no points"),
        (["waves.npy", "-k", 2], "complex"),
        (["cut.npy", "-k", 2], "truncated"),
        (["ragged.csv", "-k", 2], "ragged.csv:100000: '3' has 1 column"),
        (["empty.csv", "-k", 2], "holds no points"),
        (["absent.csv", "-k", 2], "cannot open absent.csv"),
    ]:
        assert message in oarlock.run("kmeans", *words, *FILES, "-n", ranks, code=2).stderr
        assert not any((oarlock.folder / name).exists() for name in FILES[1::2])


def test_outputs_replace_nothing_of_the_users(oarlock):
    save(oarlock, points=blobs(), labels=np.arange(3))
    command = ["kmeans", "points.npy", "-k", 2]
    assert "--force" in oarlock.run(*command, *FILES, code=2).stderr
    assert not (oarlock.folder / "centres.npy").exists()
    assert "name two files" in oarlock.run(*command, "-o", "a", "--labels", "./a", code=2).stderr
    assert "two files" in oarlock.run(*command, "-o", "a", "--record", "a", code=2).stderr
    oarlock.run(*command, "-o", "c.npy")
    assert "input too" in oarlock.run("kmeans", "c.npy", "-k", 1, "-o", "c.npy", code=2).stderr
    assert "end the name in" in oarlock.run(*command, "-o", "c.csv.gz", code=2).stderr
    oarlock.run(*command, *FILES, "--force")
    assert len(np.load(oarlock.folder / "labels.npy")) == 3000
    oarlock.run(*command, "-o", "/dev/full", "--labels", "more.npy", code=1)
    assert not (oarlock.folder / "more.npy").exists()


def test_a_damaged_import_is_dropped(oarlock):
    np.savetxt(oarlock.folder / "points.txt", blobs())
    command = ["kmeans", "points.txt", "-k", 2]
    expected = oarlock.json(*command)["inertia"]
    array = max((oarlock.folder / "cache").rglob("*.npy"), key=lambda path: path.stat().st_size)
    with array.open("r+b") as file:
        file.seek(9000)
        file.write(b"damage")
    assert "has been dropped" in oarlock.run(*command, code=2).stderr
    assert oarlock.json(*command)["inertia"] == expected


def test_many_clusters_of_long_rows_match_scikit_learn(oarlock):
    points = blobs(4000, 150, 500, cluster_std=6).astype("f4")
    save(oarlock, points=points, start=points[:300])
    for flags in [], ["-n", 2]:
        found = cluster(oarlock, "points.npy", "--init", "start.npy", *flags)
        assert_like_sklearn(found, points, points[:300])


@pytest.mark.parametrize("flags", [[], ["-n", 2]])
def test_cosine_matches_plain_spherical_kmeans_whatever_the_lengths(oarlock, flags):
    points = blobs(20_000, 20, 30)
    lengths = 10.0 ** np.random.default_rng(1).integers(-200, 200, (len(points), 1))
    save(oarlock, points=points * lengths, start=7 * points[:18])
    directions = points / np.linalg.norm(points, axis=1, keepdims=True)
    expected = directions[:18]
    for _ in range(4):
        nearest = (directions @ expected.T).argmax(axis=1)
        sums = np.array([directions[nearest == label].sum(axis=0) for label in range(18)])
        expected = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    words = ["--metric", "cosine", "--iterations", 4, "--tolerance", 0, "--distances", "far.csv"]
    report, centres, labels = cluster(oarlock, "points.npy", "--init", "start.npy", *words, *flags)
    nearest, distances = pairwise_distances_argmin_min(points, expected, metric="cosine")
    np.testing.assert_allclose(centres, expected, atol=1e-12)
    np.testing.assert_array_equal(labels, nearest)
    np.testing.assert_allclose(np.loadtxt(oarlock.folder / "far.csv", skiprows=1), distances)
    assert report["inertia"] == pytest.approx(distances.sum())
