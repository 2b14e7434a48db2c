"""oarlock.Array beside NumPy in memory."""

import multiprocessing
import operator
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import oarlock as oar
from oarlock._arrays import selection

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=400,
    suppress_health_check=list(HealthCheck),
)
DTYPES = ["?", "u1", ">i2", "<f2", ">f8", "c16", "S3", ">U2", "M8[ns]", "V700", "i1,>f4,(2,)u2"]


def saved(array, name="x.npy", **options):
    Path(name).unlink(missing_ok=True)
    np.save(name, array)
    return oar.Array(name, **options)


def random_array(shape, dtype, seed=1):
    dtype = np.dtype(dtype)
    size = int(np.prod(shape, dtype=int))
    numbers = np.random.default_rng(seed).integers(0, 100, size * dtype.itemsize, np.uint8)
    return (numbers.view(dtype) if dtype.kind in "V" else numbers[:size].astype(dtype)).reshape(
        shape
    )


def assert_same(found, expected):
    assert type(found) is type(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


@st.composite
def keys(draw, shape):
    """Every kind of index, mixed."""
    items = []
    batch = draw(st.sampled_from([(3,), (0,), (1,), (2, 3)]))
    axis = 0
    while axis < len(shape):
        extent = shape[axis]
        kinds = ["slice", "all", "new", "mask", "flag", "stop"] + ["int", "ids", "ids"] * (
            extent > 0
        )
        kind = draw(st.sampled_from(kinds))
        places = st.integers(-extent, max(extent - 1, 0))
        if kind == "stop":
            if any(item is ... for item in items) or draw(st.booleans()):
                break
            items.append(...)
            axis += draw(st.integers(0, len(shape) - axis))
        elif kind in ("new", "flag"):
            items.append(None if kind == "new" else draw(st.booleans()))
        elif kind == "mask":
            covered = shape[axis : axis + draw(st.integers(1, 2))]
            items.append(draw(hnp.arrays(bool, covered)))
            axis += len(covered)
        else:
            choices = {
                "slice": st.slices(extent),
                "all": st.just(slice(None)),
                "int": places,
                "ids": hnp.arrays(np.int32, batch[-draw(st.integers(1, 2)) :], elements=places),
            }
            items.append(draw(choices[kind]))
            axis += 1
    return items[0] if len(items) == 1 and draw(st.booleans()) else tuple(items)


@SEEDED
@given(st.data())
def test_any_index_reads_and_writes_as_in_numpy(monkeypatch, data):
    shape = data.draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6))
    dtype = data.draw(st.sampled_from(DTYPES))
    expected = np.array(random_array(shape, dtype), order=data.draw(st.sampled_from("CF")))
    monkeypatch.setattr(selection, "PIECE_BYTES", data.draw(st.sampled_from([1, 40, 1 << 20])))
    memory = data.draw(st.sampled_from(["16K", "4M"]))
    reader = saved(expected, memory=memory)
    writer = oar.Array("x.npy", "r+", memory=memory)
    for key in data.draw(st.lists(keys(shape), min_size=3, max_size=3)):
        try:
            wanted = expected[key]
        except IndexError:
            with pytest.raises(IndexError):
                writer[key]
            continue
        assert_same(writer[key], wanted)
        if reader is not None:
            assert_same(reader[key], wanted)
        reader = None
        values = random_array(wanted.shape[data.draw(st.integers(0, 2)) :], dtype, seed=2)
        expected[key] = writer[key] = values
        assert_same(np.load("x.npy"), expected)


@pytest.mark.parametrize("memory", ["64K", "1M", "64M"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_larger_than_its_cache_reads_and_writes(memory, order):
    expected = np.array(random_array((30_000, 100), "f4"), order=order)
    x = saved(expected, memory=memory)
    ids = np.random.default_rng(1).integers(-30_000, 30_000, 2000)
    keys = [ids, np.s_[:], np.s_[::-7, 3:90], np.s_[:, 5], expected[:, 0] > 90, (ids, ids % 100)]
    for key in keys:
        assert_same(x[key], expected[key])
    x = oar.Array("x.npy", "r+", memory=memory)
    for number, key in enumerate(keys):
        expected[key] = x[key] = expected[key] + number
    assert_same(np.load("x.npy"), expected)


def test_results_own_their_memory_and_pass_on_without_a_copy():
    x = saved(np.arange(10.0))
    for result in (x[2:], x[[1, 2]], np.asarray(x)):
        assert result.flags.owndata and result.flags.writeable
        assert np.from_dlpack(result).ctypes.data == result.ctypes.data
        assert pa.array(result).buffers()[1].address == result.ctypes.data
        result[:] = -1
    assert list(x) == x.__getitems__(range(10)) == list(range(10))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_header_version_is_read(version):
    expected = random_array(5, [("größe" if version < (3, 0) else "大小", ">f4"), ("b", "S2")])
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, expected, version)
    assert_same(oar.Array("x.npy")[:], expected)


def test_a_raw_file_is_read_as_memmap_reads_it():
    random_array(1003, "u1").tofile("tokens.bin")
    for options in [{"dtype": ">u2", "offset": 3}, {"dtype": "f4", "shape": (20, 7), "offset": 1}]:
        x = pickle.loads(pickle.dumps(oar.Array("tokens.bin", **options)))
        assert_same(x[1:], np.array(np.memmap("tokens.bin", mode="r", **options)[1:]))


def test_a_new_array_holds_zeros_and_replaces_nothing():
    with oar.Array("x.npy", "w+", dtype="i4,f8", shape=(3, 2)) as x:
        x[1] = (7, 0.5)
        x.flush()
    with pytest.raises(FileExistsError):
        oar.Array("x.npy", "w+", dtype="f4", shape=1)
    assert np.load("x.npy")[:, 0].tolist() == [(0, 0), (7, 0.5), (0, 0)]
    with pytest.raises(oar.InputError, match="closed"):
        x[0]


def test_a_new_file_has_a_header_only_if_its_name_says_so():
    oar.Array("tokens.bin", "w+", dtype="u2", shape=4)[1] = 7
    assert np.memmap("tokens.bin", "u2").tolist() == [0, 7, 0, 0]


def test_comparisons_give_masks_beyond_the_budget():
    expected = random_array((3000, 500), "i4")
    x = saved(expected, mode="r+", memory="64K")
    for test in [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]:
        assert_same(test(x, 50), test(expected, 50))
    x[x != 3] = expected[expected != 3] = 7
    assert_same(x[:], expected)


def test_in_asks_whether_any_element_is_equal():
    np.save("table.npy", np.arange(12.0).reshape(4, 3))
    assert [value in oar.Array("table.npy") for value in (11, 12)] == [True, False]


def test_a_mask_takes_little_memory_beside_the_result():
    x = saved(np.ones(4_000_000, "u1"), mode="r+")
    mask = np.ones(len(x), bool)
    tracemalloc.start()
    x[mask] = x[mask]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * len(x)


def test_a_number_that_does_not_fit_is_refused():
    x = saved(np.zeros(1, "i1"), mode="r+")
    for value in [300, np.int64(300), np.float64("nan")]:
        with pytest.raises((OverflowError, ValueError)):
            x[0] = value


def test_python_exits_while_a_daemon_thread_reads():
    saved(np.ones((1000, 100)))
    code = """if True:
        import oarlock, threading, time
        x = oarlock.Array("x.npy")
        threading.Thread(target=lambda: all(x[:].size for _ in iter(int, 1)), daemon=True).start()
        while x.counters()["hits"] == 0:
            time.sleep(0.001)
    """
    variables = os.environ | {"PYTHONPATH": str(Path(oar.__file__).parents[1])}
    for _ in range(6):
        subprocess.run([sys.executable, "-c", code], env=variables, check=True, timeout=60)


def test_bad_indices_raise_index_error_and_write_nothing():
    x = saved(np.zeros((4, 3)), mode="r+")
    huge = np.array([2**64 - 1], "u8")
    masks = np.ones(5, bool), (0, [True])
    for key in [4, -5, [0, 4], (0, 3), (0, 0, 0), 1.0, "a", 2**70, huge, (..., ...), *masks]:
        with pytest.raises(IndexError):
            x[key]
        with pytest.raises(IndexError):
            x[key] = 1
    with pytest.raises(ValueError):
        x[:] = np.ones(4)
    with pytest.raises(oar.InputError, match="read-only"):
        oar.Array("x.npy")[0] = 1
    assert not np.load("x.npy").any()


def test_bad_files_are_named():
    np.save("objects.npy", np.array([{}, 1], object))
    np.savez("both.npz", x=np.ones(3))
    np.save("x.npy", np.ones(1000))
    whole = Path("x.npy").read_bytes()
    Path("cut.npy").write_bytes(whole[:-1])
    Path("head.npy").write_bytes(whole[:40])
    Path("odd.npy").write_bytes(whole.replace(b"'shape': (", b"'shape': ["))
    Path("empty.npy").write_bytes(b"")
    for name, options, message in [
        ("objects.npy", {}, "Python objects"),
        ("both.npz", {}, "unpack"),
        ("cut.npy", {}, "truncated"),
        ("head.npy", {}, "head.npy"),
        ("odd.npy", {}, "odd.npy"),
        ("empty.npy", {}, "numpy.save"),
        ("empty.npy", {"dtype": "f4", "shape": 3}, "needs 12"),
        ("x.npy", {"dtype": "f4"}, "holds float64"),
        ("x.npy", {"memory": "much"}, "much"),
    ]:
        with pytest.raises(oar.InputError, match=message):
            oar.Array(name, **options)
    x = oar.Array("x.npy")
    os.truncate("x.npy", 5000)
    with pytest.raises(oar.InputError, match="truncated"):
        x[-1]


def test_the_whole_is_refused_beyond_the_budget():
    x = saved(np.ones(100_000), memory="512K")
    with pytest.raises(MemoryError, match="781.2 KiB, beyond its budget of 512.0 KiB"):
        np.asarray(x)
    assert x.counters()["bytes_read"] == 0


def test_each_distinct_row_is_read_once_however_small_the_cache():
    with open("x.bin", "wb") as file:
        random_array((20_000, 128), "f4").tofile(file)
    ids = np.random.default_rng(1).integers(0, 20_000, 50_000)
    for read in [lambda x: x[ids], lambda x: x.pool(ids.reshape(-1, 5))]:
        x = oar.Array("x.bin", dtype="f4", shape=(20_000, 128), memory="64K")
        read(x)
        assert x.counters()["bytes_read"] == len(np.unique(ids)) * 512


def test_prefetched_rows_are_not_read_again():
    x = saved(random_array((20_000, 128), "f4"), memory="2M")
    ids = np.arange(0, 20_000, 40)
    x.prefetch(ids)
    reads = x.counters()["reads"]
    x[ids]
    assert x.counters()["reads"] == reads > 0


@SEEDED
@given(st.data())
def test_pooling_matches_sums_in_numpy(data):
    dtype = data.draw(st.sampled_from(["f2", "f4", "f8", ">f4", "i1", "c8"]))
    shape = (50, *data.draw(st.sampled_from([(), (1,), (33,), (2, 3)])))
    table = np.array(random_array(shape, dtype), order=data.draw(st.sampled_from("CF")))
    x = saved(table, memory="16K")
    bags = data.draw(st.lists(st.lists(st.integers(-50, 49), max_size=9), max_size=9))
    ids, offsets = sum(bags, []), np.cumsum([0, *map(len, bags)])[:-1]
    sums = np.array([table[bag].astype(complex).sum(0) for bag in bags]).reshape(-1, *shape[1:])
    np.testing.assert_array_equal(x.pool(ids, offsets), sums)
    for mean, total, bag in zip(x.pool(ids, offsets, "mean"), sums, bags, strict=True):
        np.testing.assert_allclose(mean, total / max(len(bag), 1), 1e-6)


def test_bad_bags_are_refused():
    x = saved(np.ones((4, 2)))
    for arguments in [([1, 2],), ([1, 2], [1]), ([1, 2], [0, 3]), ([1, 2], [0, 2, 1])]:
        with pytest.raises(oar.InputError, match="offset"):
            x.pool(*arguments)
    with pytest.raises(IndexError):
        x.pool([[1, 4]])


def test_read_ahead_works_while_the_caller_does_and_keeps_errors_in_order():
    made = [threading.Event() for _ in range(3)]

    def items():
        for number, event in enumerate(made):
            event.set()
            yield number
        raise KeyError("late")

    source = oar.read_ahead(items())
    assert next(source) == 0 and made[1].wait(60) and not made[2].is_set()
    assert [next(source), next(source)] == [1, 2]
    with pytest.raises(KeyError):
        next(source)


def test_threads_read_and_write_neighbouring_elements():
    x = oar.Array("x.npy", "w+", dtype="i8", shape=4000, memory="64K")

    def fill(thread):
        for first in range(thread, 4000, 400):
            ids = np.arange(first, min(first + 400 - thread, 4000), 8)
            x[ids] = ids
            assert_same(x[ids], ids)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fill, range(8)))
    assert_same(x[:], np.arange(4000))


def check_batches(x, seed, output):
    for ids in np.random.default_rng(seed).integers(0, len(x), (20, 200)):
        assert np.array_equal(np.stack(x.__getitems__(ids.tolist())), ids[:, None] + np.zeros(64))
    output[seed] = 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method, workers", [("fork", 8), ("spawn", 2)])
def test_workers_that_start_during_a_prefetch_read_and_write(monkeypatch, method, workers):
    monkeypatch.setenv("PYTHONPATH", str(Path(oar.__file__).parents[1]))
    x = saved(np.arange(100_000.0)[:, None] + np.zeros(64), memory="4M")
    output = oar.Array("done.npy", "w+", dtype="i1", shape=workers)
    assert not output[:].any()
    context = multiprocessing.get_context(method)
    children = [context.Process(target=check_batches, args=(x, n, output)) for n in range(workers)]
    batches = np.random.default_rng(1).integers(0, len(x), (workers, 20_000))
    found = oar.read_ahead(x[ids] for ids in batches)
    for child, ids, rows in zip(children, batches, found, strict=True):
        x.prefetch(ids[::-1] // 2)
        child.start()
        assert np.array_equal(rows[:, -1], ids)
    for child in children:
        child.join(120)
    assert [child.exitcode for child in children] == [0] * workers
    assert output[:].all() and len(pickle.dumps(x)) < 300


def test_a_thousand_arrays_fit_under_the_usual_limit_of_descriptors():
    np.save("x.npy", np.arange(1000))
    script = """if True:
        import oarlock, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        arrays = [oarlock.Array("x.npy") for _ in range(1000)]
        print(sum(array[number] for number, array in enumerate(arrays)))
    """
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=variables)) == 499_500


def test_an_empty_mask_fits_any_axis_as_in_numpy(tmp_path):
    np.save(tmp_path / "x.npy", values := np.ones((3, 2)))
    for key in [np.zeros(0, bool), (..., np.zeros(0, bool)), np.zeros((3, 0), bool)]:
        assert oar.Array(tmp_path / "x.npy")[key].shape == values[key].shape


@pytest.mark.parametrize("order", "CF")
def test_the_last_write_to_a_repeated_index_stays(order):
    expected = np.zeros((3, 2), order=order)
    array = saved(expected, mode="r+")
    rows, values = np.array([[0, 1], [1, 2]]), np.arange(8.0).reshape(2, 2, 2)
    array[rows] = expected[rows] = values
    assert array[1].tolist() == [4, 5] and np.array_equal(array[:], expected)
