"""`oarlock graph pagerank` on a DataFrame of edges."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import (
    DoubleType,
    IntegralType,
    LongType,
    NumericType,
    StringType,
    StructField,
    StructType,
)
from typing_extensions import Unpack

from oarlock import _program
from oarlock._errors import InputError
from oarlock._graph import Graph
from oarlock.spark import _inputs, _outputs
from oarlock.spark._stage import Stage, WorkloadFlags
from oarlock.spark._work import Facts, Work
from oarlock.spark._workload import column_of, value_of, with_threads

_BATCH_ROWS = 1 << 16


def _batches_in(path: Path) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(str(path)) as opened:
        file = pa.ipc.open_file(opened)
        yield from map(file.get_batch, range(file.num_record_batches))


@dataclass
class _PagerankOnRanks(Work):
    """The ranks import their tasks' edges together, and each writes a part of the result."""

    schema: pa.Schema
    words: list[str]
    undirected: bool

    def write_input(self, batches: Iterator[pa.RecordBatch], folder: Path) -> tuple[Path, Facts]:
        return folder, _inputs.write_table(batches, self.schema, folder / "edges.arrow")

    def command(self, folder: Path, parts: list[Facts], flags: list[str]) -> list[str] | None:
        if not any(part["rows"] for part in parts):
            return None
        duplicates = "sum" if "weight" in self.schema.names else None
        reading = _program.words_for({"undirected": self.undirected, "duplicates": duplicates})
        words = ["graph", "pagerank", "edges.arrow", "--per-task", "--output=ranks.arrow/"]
        return words + reading + self.words + flags

    def results(
        self, folder: Path, task: int, facts: Facts
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        for part in folder.glob("output/part-*.arrow"):
            yield from ((task, batch) for batch in _batches_in(part))


@dataclass
class _PagerankOnThreads(Work):
    """One rank has the threads of all tasks, which are then on one host."""

    gathers = True
    schema: pa.Schema
    words: list[str]
    undirected: bool
    graph: Graph | None = None

    def close(self) -> None:
        self.graph = None

    def write_input(self, batches: Iterator[pa.RecordBatch], folder: Path) -> tuple[Path, Facts]:
        return folder / "input", _inputs.write_table(batches, self.schema, folder / "input")

    def command(self, folder: Path, parts: list[Facts], flags: list[str]) -> list[str] | None:
        if not any(part["rows"] for part in parts):
            return None

        def batches() -> Iterator[pa.RecordBatch]:
            for task in range(len(parts)):
                yield from _batches_in(folder / f"parts/{task}")
                (folder / f"parts/{task}").unlink()

        flags = with_threads(flags, parts)
        self.graph = Graph(
            pa.RecordBatchReader.from_batches(self.schema, batches()),
            dataset=folder / "graph.oar",
            memory=value_of("memory", flags) or "1G",
            threads=int(value_of("threads", flags) or parts[0]["cpus"]),
            undirected=self.undirected,
            duplicates="sum" if "weight" in self.schema.names else None,
            scratch=folder,
        )
        words = ["graph", "pagerank", "graph.oar", "--output=ranks.npy", "--array"]
        return words + self.words + flags

    def results(
        self, folder: Path, task: int, facts: Facts
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        if (graph := self.graph) is None:
            return
        ranks = np.load(folder / "ranks.npy", mmap_mode="r")
        for number, first in enumerate(range(0, len(ranks), _BATCH_ROWS)):
            rows = slice(first, first + _BATCH_ROWS)
            yield number, pa.record_batch([graph.ids[rows], ranks[rows]], ["id", "pagerank"])


def pagerank(
    edges: DataFrame,
    iterations: int | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    undirected: bool = False,
    **job: Unpack[WorkloadFlags],
) -> DataFrame:
    """Returns the `id` and the `pagerank` of each vertex, as docs/graph.md defines it.

    By default the ends are the columns `src` and `dst`, or `source` and `target`, or else the first
    two. Repeated edges are one, whose weight is their sum.
    """
    stage = Stage(edges, job, WorkloadFlags)
    stage.use_local_slots()
    if source is None or target is None:
        usual = [["src", "dst"], ["source", "target"], edges.columns[:2]]
        ends = next(pair for pair in usual if set(pair) <= set(edges.columns))
        if len(ends) < 2 or source or target:
            raise InputError("edges need two columns; name both source and target, or neither")
        source, target = ends
    columns = [column_of(edges, name) for name in (source, target)]
    kinds = [edges.schema[name].dataType for name in (source, target)]
    for name, kind in zip((source, target), kinds, strict=True):
        if not isinstance(kind, (IntegralType, StringType)):
            raise InputError(f"{name!r} holds {kind.simpleString()}, and ids are integers or text")
    id_type = kinds[0]
    if kinds[0] != kinds[1]:
        id_type = StringType() if any(isinstance(of, StringType) for of in kinds) else LongType()
    if weight is not None:
        columns.append(column_of(edges, weight).cast("double"))
        if not isinstance(edges.schema[weight].dataType, NumericType):
            raise InputError(f"the weights in {weight!r} are not numbers")
    table = edges.select(*columns).toDF(*["source", "target", "weight"][: len(columns)])
    words = _program.words_for({"iterations": iterations, "weighted": weight is not None})
    work = _PagerankOnRanks if stage.has_ranks else _PagerankOnThreads
    with stage.application.counting_only_rows():
        chunks = stage.run(table, work(to_arrow_schema(table.schema), words, undirected))
    schema = StructType([StructField("id", id_type), StructField("pagerank", DoubleType())])
    return stage.frame_of(chunks, schema, _outputs.conform)
