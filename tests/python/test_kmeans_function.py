"""oarlock.kmeans beside scikit-learn."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin_min

import oarlock as oar


def test_every_source_of_points_matches_scikit_learn():
    points = make_blobs(2000, 3, random_state=1)[0]
    expected = KMeans(4, init=points[:4], n_init=1).fit(points)
    frame = pd.DataFrame(points, columns=["x", "y, or so", "z"])
    frame.assign(more=1).to_csv("points.csv", index=False)
    np.save("points.npy", points)
    frame.to_csv("commas.csv", index=False, header=False, sep=";", decimal=",")
    for source, flags in [
        (points, {}),
        (np.asfortranarray(points), {"ranks": 2}),
        (points.tolist(), {}),
        (frame, {}),
        (pa.table(frame), {}),
        (frame.assign(id="a"), {"columns": list(frame)}),
        (pa.table(frame.assign(id=1)), {"columns": list(frame)}),
        ("points.npy", {"columns": [1, 2, 3]}),
        (np.c_[points[:, :1], points], {"columns": "2-4"}),
        (points.astype(">f8"), {}),
        (oar.Array("points.npy"), {"memory": "1M"}),
        ("points.csv", {"columns": list(frame)}),
        ("commas.csv", {"separator": ";", "decimal": "comma", "header": False, "skip_lines": 0}),
    ]:
        found = oar.kmeans(source, init=points[:4], **flags)
        np.testing.assert_allclose(found.centres, expected.cluster_centers_)
        np.testing.assert_array_equal(found.labels, expected.labels_)
        assert (found.iterations, found.inertia) == (
            expected.n_iter_,
            pytest.approx(expected.inertia_),
        )
    assert oar.kmeans(points, 3, seed=0, tolerance=0, labels=False).labels is None


def test_bad_points_are_named():
    for points, message in [
        ([[1, np.nan], [2, 3]], "^points: row 0, column 1"),
        ([[1, 2]], "more clusters than points"),
        ([["a"], ["b"]], "must be numbers"),
        (np.ones((0, 2)), "holds no points"),
    ]:
        with pytest.raises(oar.InputError, match=message):
            oar.kmeans(points, 2)


def test_notes_reach_python_unless_it_is_quiet(capsys):
    with open("points.csv", "w") as file:
        file.write("name,x\na,1\n")
    oar.kmeans("points.csv", 1, quiet=True)
    assert capsys.readouterr().err == ""
    oar.kmeans("points.csv", 1)
    assert "('name') to be text" in capsys.readouterr().err


@pytest.mark.parametrize("job", [{}, {"ranks": 2, "timeout": 200}])
def test_the_starts_columns_are_matched_to_the_points_by_name(job):
    points = pd.DataFrame({"x": [0, 0, 1, 100, 101, 100.0], "y": [50, 51, 50, 0, 0, 1.0]})
    start = points.iloc[[0, 3]][["y", "x"]]
    points.to_csv("points.csv", index=False)
    start.to_csv("start.csv", index=False)
    for source, init, flags in [
        (points, start, {}),
        (points, "start.csv", {}),
        ("points.csv", start, {}),
        (pa.table(points), start.rename(columns=str.upper), {}),
        (points, points.iloc[[0, 3]], {"columns": ["y", "x"]}),
        (points.to_numpy(), points.iloc[[0, 3]], {}),
        (points.set_axis([0, 1], axis=1), start.set_axis([1, 0], axis=1), {}),
    ]:
        assert oar.kmeans(source, init=init, iterations=0, **flags, **job).inertia == 4


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_predict_labels_and_measures_any_number_of_points(metric):
    points = make_blobs(600, 3, random_state=1)[0]
    found = oar.kmeans(points[:300], 5, metric=metric)
    np.testing.assert_array_equal(found.predict(points[:300]), found.labels)
    nearest, lengths = pairwise_distances_argmin_min(points, found.centres, metric=metric)
    np.save("new.npy", points)
    for source, rows in [
        ("new.npy", 600),
        (points[:1], 1),
        (points[0], 1),
        (points[:0], 0),
        ([], 0),
    ]:
        labels, distances = found.predict(source, distances=True)
        np.testing.assert_array_equal(labels, nearest[:rows])
        np.testing.assert_allclose(distances, lengths[:rows], atol=1e-12)
    for point in points[:1], points[0]:
        alone = oar.kmeans(point, init=found.centres, iterations=0, metric=metric)
        assert alone.labels.tolist() == [nearest[0]]
    with pytest.raises(oar.InputError, match=r"shape \(600, 2\), and need 3 columns"):
        found.predict(points[:, :2])


@pytest.mark.parametrize("names", [["2020", "2021"], ["_x", "_y"]])
def test_predict_matches_names_that_are_no_words(names):
    frame = pd.DataFrame(make_blobs(300, 2, random_state=1)[0], columns=names)
    frame[names[::-1]].to_parquet("new.parquet")
    found = oar.kmeans(frame, 6)
    for new in frame[names[::-1]], "new.parquet":
        np.testing.assert_array_equal(found.predict(new), found.labels)
        np.testing.assert_array_equal(found.predict(new, columns=names[::-1]), found.labels)


def test_a_column_of_lists_gives_its_values_in_memory_as_in_a_file():
    points = make_blobs(300, 4, random_state=1)[0]
    table = pa.table({"first": points[:, 0], "rest": points[:, 1:].tolist()})
    table.to_pandas().to_parquet("lists.parquet")
    expected = oar.kmeans(points, 5).labels
    for source in table, table.to_pandas(), "lists.parquet":
        found = oar.kmeans(
            source, 5, columns=["first", "rest"] if isinstance(source, str) else None
        )
        for new, columns in [
            (table.select([1, 0]), None),
            ("lists.parquet", "rest,first"),
            (points, None),
        ]:
            np.testing.assert_array_equal(found.predict(new, columns=columns), expected)


def test_predict_matches_columns_by_their_names():
    frame = pd.DataFrame(make_blobs(300, 3, random_state=1)[0], columns=["x", "y", "z"])
    frame.to_csv("old.csv", index=False)
    frame[["z", "x", "y"]].to_csv("new.csv", index=False)
    for found in oar.kmeans(frame, 6), oar.kmeans("old.csv", 6):
        for new in frame[["z", "x", "y"]].assign(id="a"), "new.csv", frame.to_numpy():
            np.testing.assert_array_equal(found.predict(new), found.labels)
        with pytest.raises(oar.InputError, match="no column 'z'"):
            found.predict(frame.rename(columns={"z": "w"}))


def test_cosine_names_a_row_without_a_direction():
    points = np.array([[1.0, 0], [0, 2], [0, 0]])
    with pytest.raises(oar.InputError, match=r"points: row 2 .* all zeros"):
        oar.kmeans(points, 2, metric="cosine")
    with pytest.raises(oar.InputError, match=r"--init: row 1 .* all zeros"):
        oar.kmeans(points[:2], init=points[1:], metric="cosine")
    points[2, 1] = np.inf
    with pytest.raises(oar.InputError, match=r"row 2, column 1 .* is infinite"):
        oar.kmeans(points, 2, metric="cosine")
    opposite = oar.kmeans([[3.0, 4], [-3, -4]], init=[[0.0, 2]], metric="cosine")
    assert (opposite.centres.tolist(), opposite.inertia) == ([[0, 1]], pytest.approx(2))
