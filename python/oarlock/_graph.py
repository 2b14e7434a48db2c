"""`oarlock graph` as a class, and samples of its neighbourhoods."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

from oarlock import _native, _program
from oarlock._budget import Size, cache_budget
from oarlock._errors import Error, InputError
from oarlock._program import FilePath, JobFlags, ReadFlags
from oarlock._vertex_ids import VertexIds


class ImportFlags(ReadFlags, total=False):
    """The flags of docs/inputs.md, with `source` and `target` for `--from` and `--to`."""

    undirected: bool
    directed: bool
    source: str | None
    target: str | None
    weight: str | None
    vertices: Any
    duplicates: Literal["min", "sum"] | None
    scratch: FilePath | None
    force: bool
    columns: str | Sequence[str | int] | None
    ids: Literal["auto", "text"] | None


@dataclass(frozen=True)
class Sample:
    ids: NDArray[Any]
    """The seeds as they were given, and then the other vertices as they were found."""
    edges: NDArray[np.int64]
    """Two rows, of sources and of targets, as places in `ids`."""
    hop_edges: list[int]
    """How many of the edges, in order, each hop has drawn."""
    features: NDArray[Any] | None
    """A row for each of `ids`."""


def _import_words(flags: ImportFlags) -> list[str]:
    renamed = {"source": "from", "target": "to"}
    words: dict[str, object] = {renamed.get(name, name): value for name, value in flags.items()}
    if not isinstance(words.get("vertices"), (str, os.PathLike, type(None))):
        raise InputError("beside a file of edges, the vertices must be in a file too")
    return _program.words_for(words | {"columns": _program.column_list(flags.get("columns"))})


def _manifest_of(dataset: str) -> dict[str, Any]:
    """Empty if it cannot be read. Opening the dataset then says why."""
    try:
        with open(os.path.join(dataset, "manifest.json"), "rb") as file:
            return dict(json.load(file))
    except (OSError, TypeError, ValueError):
        return {}


class Graph:
    """A graph on storage. Each algorithm returns an array with a value for each of `ids`.

    `edges` is the path of a dataset or of a file, or a list of paths; a tuple of sources, targets
    and perhaps weights; an array with a row for each edge; a SciPy sparse matrix; or a table with
    an Arrow stream.
    It is imported to `dataset` if that is given, and otherwise to the cache folder. `memory`,
    `threads` and `quiet` apply to the import, and are the algorithms' defaults.
    """

    def __init__(
        self,
        edges: Any,
        *,
        dataset: FilePath | None = None,
        memory: Size | None = None,
        threads: int | None = None,
        quiet: bool = False,
        **flags: Unpack[ImportFlags],
    ) -> None:
        _program.check_keywords(flags, ImportFlags)
        self._job: JobFlags = {"memory": memory, "threads": threads, "quiet": quiet}
        self._scratch = None
        if isinstance(flags.get("weight"), bool):
            raise InputError('weight is the name or the number of a column, or "none"')
        if dataset is None:
            flags.pop("force", None)
        if files := _program.locations_in(edges):
            words = ["info" if dataset is None else "import", *files]
            words += _program.locations_in(dataset)
            words += _import_words(flags) + _program.job_words(self._job)
            dataset = _program.report(["graph", *words])["dataset"]
        else:
            # pyarrow takes a while to load.
            from oarlock._edges import import_from_memory

            if dataset is None:
                self._scratch = _native.Scratch("an oarlock.Graph")
                dataset = self._scratch.path
            import_from_memory(edges, dataset, self._job, dict(flags))
        assert dataset is not None
        self._open(os.path.abspath(dataset))

    def _open(self, path: str) -> None:
        self._path = path
        manifest = _manifest_of(path)
        is_old = manifest.get("version") == 1
        if is_old:
            words = _program.job_words(self._job | {"quiet": True})
            found = _program.report(["graph", "info", path, *words])
            path = found.get("migrated_to", path)
        self._graph = _native.OpenGraph(path, cache_budget(self._job["memory"]))
        self._info: dict[str, Any] = json.loads(self._graph.info())
        # The algorithms get the original's path, and its copy may be made again at any time.
        self._generation = (manifest if is_old else self._info)["generation"]
        self._ids = VertexIds(self._graph, self._info)
        self.report: dict[str, Any] = {}
        """What `--json` printed for the last algorithm."""

    @property
    def path(self) -> str:
        """Of the dataset."""
        return self._path

    @property
    def vertices(self) -> int:
        return int(self._info["vertices"])

    @property
    def edges(self) -> int:
        return int(self._info["edges"])

    @property
    def directed(self) -> bool:
        return bool(self._info["directed"])

    @property
    def ids(self) -> NDArray[Any]:
        """Ascending: int64 if they came as integers, and otherwise `str` objects."""
        return self._ids.all

    def bfs(self, source: int | str | None = None, **job: Unpack[JobFlags]) -> NDArray[np.float64]:
        """The edges on the way from `source`, by default the lowest id; inf where there is none."""
        return self.run("bfs", {"source": source}, **job)

    def sssp(self, source: int | str | None = None, **job: Unpack[JobFlags]) -> NDArray[np.float64]:
        """The same for the least sum of weights."""
        return self.run("sssp", {"source": source}, **job)

    def cc(self, **job: Unpack[JobFlags]) -> NDArray[Any]:
        """The lowest id in each vertex's weakly connected component."""
        return self.run("cc", **job)

    def pagerank(
        self, iterations: int | None = None, *, weighted: bool = False, **job: Unpack[JobFlags]
    ) -> NDArray[np.floating[Any]]:
        return self.run("pagerank", {"iterations": iterations, "weighted": weighted}, **job)

    def sample(
        self,
        seeds: ArrayLike,
        fanouts: Sequence[int],
        *,
        seed: int = 1,
        features: Any = None,
        direction: Literal["in", "out"] = "in",
    ) -> Sample:
        """In hop h each new vertex draws `fanouts[h]` of its edges without repeats; -1 is all.

        "in" draws the edges that end at a vertex. `features` is an `Array` or the like, whose rows
        are numbered by the ids, or for ids of text are in the order of `ids`.
        """
        if direction not in ("in", "out"):
            raise InputError(f'the direction is "in" or "out", not {direction!r}')
        if min(fanouts, default=0) < -1:
            raise InputError("a fanout is a number of edges, or -1 for all")
        is_forward = direction == "out"
        numbers, centres, neighbours, hop_edges = self._graph.sample(
            self._ids.find(seeds), list(map(int, fanouts)), int(seed) % 2**64, is_forward
        )
        ids = self._ids.of(numbers)
        edges = np.stack([centres, neighbours] if is_forward else [neighbours, centres])
        if features is None:
            return Sample(ids, edges, hop_edges, None)
        rows = numbers if self._ids.are_text else ids
        if rows.size and rows.min() < 0:
            raise IndexError(f"the id {rows.min()} cannot be a row of features")
        return Sample(ids, edges, hop_edges, features[rows])

    def run(
        self, algorithm: str, options: Mapping[str, object] | None = None, **job: Unpack[JobFlags]
    ) -> NDArray[Any]:
        """Any algorithm of `oarlock graph`, with its options by the names of their flags."""
        registry = json.loads(_native.algorithms())
        if algorithm not in registry:
            raise InputError(
                f"there is no algorithm {algorithm!r}; there are {', '.join(registry)}"
            )
        flags = dict(options or {})
        if unknown := flags.keys() - registry[algorithm]["options"]:
            raise InputError(f"{algorithm} has no option {min(unknown)!r}")
        _program.require_dataset(self._path)
        scratch = _native.Scratch(f"the output of Graph.{algorithm}")
        output = scratch.path / "values.npy"
        words = _program.words_for({**flags, "output": output, "array": True})
        words += _program.job_words(self._job | job)
        self.report = _program.report(["graph", algorithm, self._path, *words])
        if _manifest_of(self._path).get("generation") != self._generation:
            raise Error(f"{self._path} has been imported again, so make the Graph again")
        values: NDArray[Any] = np.load(output)
        return self._ids.of(values) if registry[algorithm]["values_are_ids"] else values

    def __copy__(self) -> "Graph":
        """It shares a temporary dataset, which a pickle cannot."""
        twin = object.__new__(Graph)
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, _: object) -> "Graph":
        return self.__copy__()

    def __getstate__(self) -> tuple[str, JobFlags]:
        return self._path, self._job

    def __setstate__(self, state: tuple[str, JobFlags]) -> None:
        self._job, self._scratch = state[1], None
        _program.require_dataset(state[0])
        self._open(state[0])

    def __repr__(self) -> str:
        return f"oarlock.Graph({self._path!r}, vertices={self.vertices}, edges={self.edges})"
