"""`oarlock kmeans` as a function."""

import csv
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

from oarlock import _driver, _flags, _native
from oarlock._array import Array
from oarlock._budget import work_within
from oarlock._errors import InputError
from oarlock._flags import FilePath, JobFlags, ReadFlags
from oarlock._layout import find_layout

Points = FilePath | Sequence[FilePath] | Array | ArrayLike
Columns = str | Sequence[str | int] | None


class _Flags(JobFlags, ReadFlags, total=False):
    pass


@dataclass(frozen=True)
class Clustering:
    centres: NDArray[np.float64]
    labels: NDArray[np.int32] | None
    inertia: float
    iterations: int
    report: dict[str, Any] = field(repr=False)
    """What `--json` prints."""
    columns: list[Any] = field(default_factory=list, repr=False)
    """The names of the centres' columns, if the points had any."""

    @overload
    def predict(
        self,
        points: Points,
        *,
        distances: Literal[False] = False,
        columns: Columns = None,
        **job: Unpack[_Flags],
    ) -> NDArray[np.int32]: ...

    @overload
    def predict(
        self,
        points: Points,
        *,
        distances: Literal[True],
        columns: Columns = None,
        **job: Unpack[_Flags],
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...

    def predict(
        self,
        points: Points,
        *,
        distances: bool = False,
        columns: Columns = None,
        **job: Unpack[_Flags],
    ) -> Any:
        """Each point's nearest centre, and with `distances` also how far that is.

        The points may be of any number, in any form that `kmeans` takes. Columns that have names
        are matched to the centres' by those.
        """
        _flags.check_keywords(job, _Flags)
        width = self.centres.shape[1]
        scratch = _native.Scratch("the files of Clustering.predict")
        start = str(scratch.path / "centres.npy")
        np.save(start, self.centres)
        if _flags.locations_in(points) or isinstance(points, Array):
            if _are_words(self.columns):
                start = _named_file(self.columns, self.centres, scratch.path)
        else:
            points = self._rows_of(points, columns)
            columns = None
        labels, lengths = np.empty(0, np.int32), np.empty(0)
        if not (isinstance(points, np.ndarray) and points.shape == (0, width)):
            flags: dict[str, Any] = {
                "init": start,
                "iterations": 0,
                "metric": self.report["metric"],
            }
            flags["labels"] = scratch.path / "labels.npy"
            flags["distances"] = distances and scratch.path / "distances.npy"
            _run(points, scratch.path, {**flags, "columns": _flags.column_list(columns), **job})
            labels = np.load(flags["labels"])
            lengths = np.load(flags["distances"]) if distances else lengths
        return (labels, lengths) if distances else labels

    def _rows_of(self, points: Any, columns: Columns) -> NDArray[Any]:
        names, width = _names_of(points), self.centres.shape[1]
        if columns is not None and not names:
            raise InputError("these points' columns have no names; pass a slice, as x[:, 1:4]")
        if columns is not None:
            points = _columns_of(points, _listed(columns))
        elif self.columns and (
            set(self.columns) <= set(names) or (_are_words(names) and _are_words(self.columns))
        ):
            points = _columns_of(points, self.columns)
        rows = _numbers_in(points)
        if rows.ndim == 1 and (width == 1 or len(rows) in (0, width)):
            rows = rows.reshape(-1, width)
        if rows.ndim != 2 or rows.shape[1] != width:
            raise InputError(f"the points have the shape {rows.shape}, and need {width} columns")
        return rows


def _numbers_in(points: Any) -> NDArray[Any]:
    array = np.asarray(points)
    try:
        return array if array.dtype.kind in "biufc" else array.astype(np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"points must be numbers: {error}") from None


def _names_of(frame: Any) -> list[Any]:
    return list(getattr(frame, "column_names", getattr(frame, "columns", [])))


def _are_words(names: list[Any]) -> bool:
    return any(str(name)[:1].isalpha() for name in names)


def _listed(columns: str | Sequence[str | int]) -> list[Any]:
    return list(columns.split(",") if isinstance(columns, str) else columns)


def _columns_of(frame: Any, chosen: Sequence[Any]) -> NDArray[Any]:
    names = _names_of(frame)
    for name in chosen:
        if name not in names:
            raise InputError(f"there is no column {name!r}; the columns are {names}")
    return np.column_stack([np.asarray(frame[name]) for name in chosen])


def _file_of(points: Points, spill: Path, is_local: bool, held: list[_native.MemoryFile]) -> str:
    """An array goes through memory if there is room for a copy, and otherwise through `spill`."""
    if isinstance(points, (str, os.PathLike)):
        return _flags.location_of(points)
    if isinstance(points, Array):
        if find_layout(points.path, None, None, 0) != points._layout:
            raise InputError(f"only a part of {points.path} is open; save that as a .npy file")
        return points.path
    array = _numbers_in(points)
    path = str(spill)
    if is_local and array.nbytes < work_within(None, None).memory_bytes // 4:
        held.append(_native.MemoryFile("a copy of the points"))
        path = held[-1].path
    with open(path, "wb") as output:
        header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
        np.lib.format.write_array_header_1_0(output, header)
        for part in np.array_split(np.atleast_1d(array), array.nbytes // (16 << 20) + 1):
            output.write(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
    return path


def _named_file(names: list[Any], centres: NDArray[Any], folder: Path) -> str:
    """The driver matches the names in a header."""
    with open(folder / "init.csv", "w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(str, names))
        writer.writerows(centres.astype(np.float64).tolist())
        return text.name


def _start_file(init: Points, names: list[Any], folder: Path) -> str:
    """`names` are those of the points' columns, if they are a frame's."""
    own_names = _names_of(init)
    if names and names != own_names and set(names) <= set(own_names):
        init = _columns_of(init, names)
    elif names != own_names and _are_words(own_names):
        return _named_file(own_names, _numbers_in(init), folder)
    return _file_of(init, folder / "init.npy", False, [])


def _run(points: Points, folder: Path, flags: dict[str, Any]) -> dict[str, Any]:
    is_local = flags.get("on") in (None, "local")
    held: list[_native.MemoryFile] = []
    files = _flags.locations_in(points)
    sources = files or [_file_of(points, folder / "points.npy", is_local, held)]
    try:
        return _driver.run(["kmeans"], sources, flags)
    except InputError as error:
        if files or isinstance(points, Array):
            raise
        raise InputError(str(error).replace(sources[0], "points")) from None


def kmeans(
    points: Points,
    clusters: int | None = None,
    *,
    init: Points | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    seed: int | None = None,
    starts: int | None = None,
    metric: Literal["euclidean", "cosine"] | None = None,
    columns: Columns = None,
    labels: bool = True,
    **job: Unpack[_Flags],
) -> Clustering:
    """Clusters the rows of files, an `Array`, or an array or data frame in memory.

    The keywords and their defaults are the flags of docs/kmeans.md. Without `labels`, nothing is
    kept for each point.
    """
    _flags.check_keywords(job, _Flags)
    names = _names_of(points)
    if columns is not None and names:
        names = _listed(columns)
        points, columns = _columns_of(points, names), None
    scratch = _native.Scratch("the files of oarlock.kmeans")
    folder = scratch.path
    start = None if init is None else _start_file(init, names, folder)
    flags = {
        "clusters": clusters,
        "init": start,
        "column_name": names if start and not start.endswith(".npy") else None,
        "iterations": iterations,
        "tolerance": tolerance,
        "seed": seed,
        "starts": starts,
        "metric": metric,
        "columns": _flags.column_list(columns),
        "output": folder / "centres.npy",
        "labels": labels and folder / "labels.npy",
    }
    report = _run(points, folder, {**flags, **job})
    return Clustering(
        np.load(folder / "centres.npy"),
        np.load(folder / "labels.npy") if labels else None,
        report["inertia"],
        report["iterations"],
        report,
        names or (report["columns"] if all(report["columns"]) else []),
    )
