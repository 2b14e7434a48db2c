"""`oarlock kmeans` on a DataFrame's rows."""

import base64
import io
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import DecimalType, IntegerType, StructField, StructType
from typing_extensions import Unpack

from oarlock import _flags, _native
from oarlock._budget import work_within
from oarlock._errors import InputError
from oarlock.spark import _inputs
from oarlock.spark._stage import Stage, WorkloadFlags
from oarlock.spark._work import Facts, Work
from oarlock.spark._workload import column_of, with_threads


def _coordinates(frame: DataFrame, name: str) -> Column:
    column, kind = column_of(frame, name), frame.schema[name].dataType
    return (column.cast("double") if isinstance(kind, DecimalType) else column).alias(name)


def _nearest(points: NDArray[np.float64], centres: NDArray[np.float64]) -> NDArray[np.int32]:
    """Dot products choose, and differences decide where their rounding could have misled."""
    middle = centres.mean(axis=0)
    shifted, near = centres - middle, points - middle
    norms = np.einsum("ij,ij->i", shifted, shifted)
    scores = norms - 2 * (near @ shifted.T)
    rounding = 8 * (points.shape[1] + 4) * np.finfo(np.float64).eps
    slack = rounding * (norms.max() + np.einsum("ij,ij->i", near, near))
    rivals = scores <= (scores.min(axis=1) + slack)[:, None]
    labels: NDArray[np.int32] = rivals.argmax(axis=1).astype(np.int32)
    for row in np.flatnonzero(rivals.sum(axis=1) > 1):
        labels[row] = np.square(centres - points[row]).sum(axis=1).argmin()
    return labels


def _directions(points: NDArray[np.float64]) -> NDArray[np.float64]:
    largest = np.abs(points).max(axis=1, keepdims=True)
    if not largest.all():
        raise InputError("a point is all zeros, and so has no direction for the metric cosine")
    scaled = points / largest
    directions: NDArray[np.float64] = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
    return directions


@dataclass(frozen=True)
class Clustering:
    centres: NDArray[np.float64]
    inertia: float
    iterations: int
    columns: list[str]
    report: dict[str, Any] = field(repr=False)
    """What `--json` prints."""

    def label(self, df: DataFrame, name: str = "cluster") -> DataFrame:
        """Adds a column with the number of each row's nearest centre. It is lazy."""
        if name in df.columns:
            raise InputError(f"there is a column {name!r} already; pass another name")
        centres, columns, kept = self.centres, self.columns, len(df.columns)
        is_cosine = self.report["metric"] == "cosine"
        step = max((1 << 22) // len(centres), 1)
        both = df.select("*", *(_coordinates(df, column) for column in columns))
        both = both.toDF(*(f"c{number}" for number in range(len(both.columns))))
        schema = StructType([*both.schema.fields[:kept], StructField(name, IntegerType())])

        def add_labels(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for part in (of.slice(at, step) for of in batches for at in range(0, len(of), step)):
                named = pa.RecordBatch.from_arrays(part.columns[kept:], columns)
                points = _inputs.side_by_side(_inputs.blocks_of(named, centres.dtype))
                if points.shape[1] != centres.shape[1] or not np.isfinite(points).all():
                    raise InputError(f"a point must be {centres.shape[1]} finite numbers")
                labels = pa.array(_nearest(_directions(points) if is_cosine else points, centres))
                yield pa.RecordBatch.from_arrays([*part.columns[:kept], labels], schema.names)

        return both.mapInArrow(add_labels, schema).toDF(*df.columns, name)


@dataclass
class _Kmeans(Work):
    schema: pa.Schema
    words: list[str]
    start: NDArray[np.float64] | None
    gathers: bool = False
    rows: int = 0
    in_memory: _native.MemoryFile | None = None

    def close(self) -> None:
        self.in_memory = None

    def write_input(self, batches: Iterator[pa.RecordBatch], folder: Path) -> tuple[Path, Facts]:
        facts = _inputs.write_matrix(batches, self.schema, folder / "part.npy")
        self.rows = facts["rows"]
        if self.start is not None:
            np.save(folder / "init.npy", self.start)
        return folder / "part.npy" if self.gathers else folder, facts

    def settle(self, parts: list[Facts]) -> Facts:
        width = _inputs.width_of(self.schema, parts)
        if not any(part["rows"] for part in parts):
            raise InputError("the DataFrame has no rows")
        return {"width": width}

    def agree(self, file: Path, settled: Facts) -> None:
        if not self.gathers:
            dtype = _inputs.matrix_type(self.schema)
            _inputs.write_header(file / "part.npy", dtype, self.rows, settled["width"])

    def _join(self, folder: Path, parts: list[Facts]) -> Path:
        width, rows = _inputs.width_of(self.schema, parts), sum(part["rows"] for part in parts)
        dtype, points = _inputs.matrix_type(self.schema), folder / "points.npy"
        # The program reads past the page cache, so a file would first be written to the disk.
        if rows * width * dtype.itemsize <= work_within(None, None).memory_bytes // 8:
            self.in_memory = _native.MemoryFile("the points")
            points = Path(self.in_memory.path)
        points.touch()
        _inputs.write_header(points, dtype, rows, width)
        with points.open("r+b") as whole:
            whole.seek(_inputs.HEADER_BYTES)
            for task in range(len(parts)):
                with (folder / f"parts/{task}").open("rb") as part:
                    part.seek(_inputs.HEADER_BYTES)
                    while os.sendfile(whole.fileno(), part.fileno(), None, 1 << 30):
                        pass
                (folder / f"parts/{task}").unlink()
        return points

    def command(self, folder: Path, parts: list[Facts], flags: list[str]) -> list[str]:
        points = [str(self._join(folder, parts))] if self.gathers else ["part.npy", "--per-task"]
        words = ["kmeans", *points, "--output=centres.npy", "--json", *self.words]
        if self.start is not None:
            words.append("--init=init.npy")
        return words + with_threads(flags, parts)

    def results(
        self, folder: Path, task: int, facts: Facts
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        centres = folder / ("centres.npy" if self.gathers else "output/centres.npy")
        # Only the task of rank 0 has them.
        if centres.exists():
            facts["centres"] = base64.b64encode(centres.read_bytes()).decode()
        return iter(())


def kmeans(
    df: DataFrame,
    clusters: int | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    init: ArrayLike | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    seed: int | None = None,
    starts: int | None = None,
    metric: Literal["euclidean", "cosine"] | None = None,
    **job: Unpack[WorkloadFlags],
) -> Clustering:
    """Clusters the rows of `columns`, which hold numbers, arrays of them, or MLlib's vectors.

    By default that is `features` if there is such a column, and otherwise all. The other keywords
    and their defaults are the flags of docs/kmeans.md.
    """
    stage = Stage(df, job, WorkloadFlags)
    stage.use_local_slots()
    if clusters is None and init is None:
        raise InputError("give a number of clusters, or centres as init")
    if columns is None:
        columns = ["features"] if "features" in df.columns else df.columns
    if not (names := [columns] if isinstance(columns, str) else list(columns)):
        raise InputError("there are no columns to cluster")
    points = df.select(*(_coordinates(df, name) for name in names))
    schema = to_arrow_schema(points.schema)
    _inputs.matrix_type(schema)
    flags = {"clusters": clusters, "iterations": iterations, "tolerance": tolerance}
    words = _flags.words_for(flags | {"seed": seed, "starts": starts, "metric": metric})
    start = None if init is None else np.ascontiguousarray(init, np.float64)
    with stage.application.counting_only_rows():
        stage.run_for_facts(points, _Kmeans(schema, words, start, gathers=not stage.has_ranks))
    report = json.loads(stage.printed)
    (encoded,) = (facts["centres"] for facts in stage.facts if "centres" in facts)
    centres = np.load(io.BytesIO(base64.b64decode(encoded)))
    return Clustering(centres, report["inertia"], report["iterations"], names, report)
