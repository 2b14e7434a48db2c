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


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_algorithm_stops_with_its_processes(graph, ranks):
    interrupt(
        lambda: graph.pagerank(10**6, ranks=ranks), lambda: processes_on(graph) >= 2 * ranks - 1
    )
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
        interrupt(lambda: graph.pagerank(10**6), exists.is_set)
        assert started[0].returncode is not None
    finally:
        started[0].kill()


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_work_stops_when_python_is_killed(graph, ranks):
    script = f"import oarlock; oarlock.Graph(input()).pagerank(10**6, ranks={ranks})"
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, env=variables, text=True
    ) as python:
        print(graph.path, file=python.stdin, flush=True)
        while processes_on(graph, "pagerank") < 2 * ranks - 1:
            assert python.poll() is None
            time.sleep(0.01)
        time.sleep(0.5)
        assert processes_on(graph, "pagerank")
        python.kill()
    deadline = time.monotonic() + 60
    while processes_on(graph):
        assert time.monotonic() < deadline
        time.sleep(0.01)
