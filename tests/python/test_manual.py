"""The example and the manual's code run as they are written."""

import re
import runpy
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).parents[2]


def test_the_example_learns(capsys):
    runpy.run_path(str(ROOT / "examples/train.py"))
    accuracies = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert accuracies[0] < 0.4 and min(accuracies[-5:]) > 0.9


def test_the_manuals_code_runs():
    np.save("features.npy", np.arange(8000, dtype="f4").reshape(1000, 8))
    pq.write_table(pa.table({"src": range(999), "dst": range(1, 1000)}), "links.parquet")
    names = {}
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("python", "networkx"))
    for code in re.findall(r"```python\n(.*?)```", pages, re.S):
        exec(code, names)
    assert names["means"][:, 0].tolist() == [32, 72]
    assert len(names["found"].labels) == len(names["groups"][0]) == 1000
