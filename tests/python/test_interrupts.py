"""Ctrl-C ends calls that would take hours, other threads run meanwhile, and nothing is left."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import oarlock as oar


def interrupt(call, has_started):
    def press():
        while not has_started():
            time.sleep(0.001)
        # Sent to this thread, it cannot end a wait of the main one by luck.
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    signal.signal(signal.SIGINT, before)


def test_a_gather_and_a_write_stop():
    with open("x.bin", "wb") as file:
        file.truncate(1 << 40)
    x = oar.Array("x.bin", dtype="u1", memory="1M")
    interrupt(lambda: x[np.arange(0, 1 << 40, 1 << 18)], lambda: x.counters()["reads"] > 0)
    assert x.counters()["reads"] < 1 << 21
    x = oar.Array("x.bin", dtype="u1", memory="1M")
    ahead = oar.read_ahead(x[np.arange(0, 1 << 40, 1 << 18)] for _ in range(2))
    interrupt(lambda: next(ahead), lambda: x.counters()["reads"] > 0)
    assert x.counters()["reads"] < 1 << 21
    x = oar.Array("x.bin", "r+", dtype="u1")
    interrupt(lambda: x.__setitem__(np.s_[: 1 << 32], 1), lambda: x.counters()["bytes_written"])
    assert (x[0], x[(1 << 32) - 1]) == (1, 0)


def test_an_endless_import_stops():
    batch = pa.record_batch({"source": [1] * 100, "target": [2] * 100})
    started = threading.Event()
    endless = pa.RecordBatchReader.from_batches(
        batch.schema, iter(lambda: started.set() or batch, 0)
    )
    interrupt(lambda: oar.Graph(endless, dataset="g.oar"), started.is_set)
    assert not Path("g.oar").exists()


@pytest.mark.parametrize("wrap", [lambda reader: reader, ds.Scanner.from_batches])
def test_an_interrupt_inside_the_generator_of_a_stream_stays_one(wrap):
    batch = pa.record_batch({"source": [1], "target": [2]})

    def batches():
        yield batch
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        oar.Graph(wrap(pa.RecordBatchReader.from_batches(batch.schema, batches())), dataset="g.oar")
    assert not Path("g.oar").exists()


def processes_on(graph, command=""):
    found = 0
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            line = path.read_text(errors="replace")
            found += graph.path in line and command in line
    return found


@pytest.fixture
def graph():
    return oar.Graph((np.arange(10**6), np.arange(10**6) // 2))


def has_worked_for(seconds):
    began = time.process_time()
    return lambda: time.process_time() > began + seconds


def test_work_in_this_process_stops_and_the_graph_goes_on(graph):
    small = oar.Graph((np.arange(9000), np.arange(9000) // 2))
    points = np.random.default_rng(1).random((50_000, 8))
    for call in (
        lambda: graph.pagerank(10**6),
        lambda: small.pagerank(10**6),
        oar.Graph(graph.path, undirected=True).betweenness,
        lambda: oar.kmeans(points, 100, starts=10**6),
    ):
        interrupt(call, has_worked_for(0.5))
    assert graph.bfs(4)[:5].tolist() == small.bfs(4)[:5].tolist() == [3, 2, 1, np.inf, 0]


def test_a_call_that_waits_for_a_pipe_or_for_its_turn_stops(graph):
    os.mkfifo("edges.txt")
    ends = []
    interrupt(
        lambda: oar.Graph("edges.txt"), lambda: not ends.append(os.open("edges.txt", os.O_WRONLY))
    )
    os.close(ends[0])

    has_started = has_worked_for(0.3)
    ahead = oar.read_ahead(graph.pagerank(count) for count in (1, 10**6))
    next(ahead)
    while not has_started():
        time.sleep(0.01)
    interrupt(graph.cc, has_worked_for(0.3))
    ahead.close()
    assert not graph.cc().any()


def test_a_job_stops_with_its_processes(graph):
    interrupt(lambda: graph.pagerank(10**6, ranks=2), lambda: processes_on(graph) >= 3)
    assert processes_on(graph) == 0


def test_a_program_that_is_just_being_started_is_stopped(graph, monkeypatch):
    exists, started = threading.Event(), []

    class SlowToReturn(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            started.append(self)
            exists.set()
            time.sleep(0.3)

    monkeypatch.setattr(subprocess, "Popen", SlowToReturn)
    try:
        interrupt(lambda: graph.pagerank(10**6, ranks=2), exists.is_set)
        assert started[0].returncode is not None
    finally:
        started[0].kill()


def test_a_job_stops_when_python_is_killed(graph):
    script = "import oarlock; oarlock.Graph(input()).pagerank(10**6, ranks=2)"
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, env=variables, text=True
    ) as python:
        print(graph.path, file=python.stdin, flush=True)
        while processes_on(graph, "pagerank") < 3:
            assert python.poll() is None
            time.sleep(0.01)
        time.sleep(0.5)
        assert processes_on(graph, "pagerank")
        python.kill()
    deadline = time.monotonic() + 60
    while processes_on(graph):
        assert time.monotonic() < deadline
        time.sleep(0.01)
