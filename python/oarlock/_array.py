"""An array in a file, read through a cache of a fixed size."""

import math
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from oarlock import _native
from oarlock._arrays.layout import Layout, Shape, create_file, find_layout
from oarlock._arrays.pooling import pool_rows
from oarlock._arrays.selection import as_index_array, select
from oarlock._budget import Size, cache_budget
from oarlock._errors import InputError
from oarlock._flags import FilePath

_PAGE_BYTES = 4096


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view, of an array in C order."""
    return array.reshape(-1).view(np.uint8)


def _converted(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if not isinstance(value, np.generic):
        return np.asarray(value, dtype)
    # Unlike a cast, this refuses a number that does not fit.
    scalar = np.empty((), dtype)
    scalar[()] = value
    return scalar


def _comparison(test: Callable[[Any, Any], Any]) -> Callable[["Array", Any], Any]:
    """Python's own `x != 0` would be True, which as an index means everything."""

    def compare(array: "Array", other: Any) -> Any:
        if np.ndim(other) > 0 or array.ndim == 0:
            return test(np.asarray(array), np.asarray(other))
        mask = np.empty(array.shape, bool)
        for rows in array._slabs():
            mask[rows] = test(array._read(rows), other)
        return mask

    return compare


def _plan_cache(layout: Layout, writable: bool, budget: int) -> tuple[int, int]:
    """Its size and its lines' size."""
    whole = layout.nbytes + layout.nbytes // 16 + 8 * _PAGE_BYTES
    if writable:
        return min(budget, whole, 4 << 20), _PAGE_BYTES
    if whole <= budget:
        return whole, _PAGE_BYTES
    # A page would bring in mostly rows that nobody has asked for.
    has_short_rows = len(layout.shape) > 1 and 128 <= layout.strides[0] < _PAGE_BYTES
    return budget, 512 if has_short_rows else _PAGE_BYTES


class Array:
    """Stands in for `numpy.memmap`: indexing reads the file, and returns a new NumPy array.

    `mode` is "r", "r+" to write too, or "w+" to make a new file of zeros. `memory` is the
    cache of this object in this process. `dtype`, `shape` and `offset` describe a new file, or one
    that has no header. Threads may share an array, and it goes on working after a fork.

    With `device="cuda"`, indexing returns PyTorch tensors on that GPU, through a cache of
    `gpu_memory` there. Such an array is read-only, and does not work after a fork.
    """

    def __new__(cls, *_: Any, device: Any = None, **__: Any) -> "Array":
        if device is None or str(device) == "cpu":
            return super().__new__(cls)
        from oarlock._arrays.cuda import CudaArray

        if cls not in (Array, CudaArray):
            raise TypeError(f"{cls.__name__} is a subclass, which cannot have a device; wrap one")
        return super().__new__(CudaArray)

    def __init__(
        self,
        path: FilePath,
        mode: Literal["r", "r+", "w+"] = "r",
        *,
        memory: Size | None = None,
        dtype: DTypeLike | None = None,
        shape: Shape | None = None,
        offset: int = 0,
        device: Any = None,
        gpu_memory: Size | None = None,
    ) -> None:
        if gpu_memory is not None:
            raise InputError('gpu_memory needs device="cuda"')
        if mode not in ("r", "r+", "w+") or (mode == "w+" and offset):
            raise InputError('the mode is "r", "r+", or with no offset "w+"')
        self._path = os.path.abspath(path)
        self._writable = mode != "r"
        self._memory = cache_budget(memory)
        if self._memory < 4 * _PAGE_BYTES:
            raise InputError("an array's memory must be 16K or more")
        if mode == "w+":
            create_file(self._path, dtype, shape)
        self._layout = layout = find_layout(self._path, dtype, shape, offset)
        self._raw = None if dtype is None else (layout.dtype, layout.shape, offset)
        self._row_bytes = math.prod(layout.shape[1:]) * layout.dtype.itemsize
        self._has_rows = bool(layout.shape) and layout.nbytes > 0 and not layout.is_fortran
        cache = _plan_cache(layout, self._writable, self._memory)
        self._open: _native.CachedBytes | None = _native.CachedBytes(
            self._path, self._writable, layout.offset, layout.nbytes, *cache
        )

    @property
    def path(self) -> str:
        return self._path

    @property
    def memory(self) -> int:
        """The budget in bytes."""
        return self._memory

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        return self._read(key)

    def _read(self, key: Any) -> Any:
        if self._has_rows and isinstance(key, (int, np.integer, list, np.ndarray)):
            key = as_index_array(key)
            if key.dtype != bool:
                result = np.empty(key.shape + self.shape[1:], self.dtype)
                self._rows().gather(key.ravel(), _bytes_of(result))
                return result if result.ndim else result[()]

        selection = select(key, self._layout)
        stored = np.empty([selection.shape[axis] for axis in selection.order], self.dtype)
        flat = stored.reshape(-1)
        for offsets, run_bytes, elements in selection.pieces(whole_batches=True):
            self._runs(run_bytes).gather(offsets, _bytes_of(flat[elements]))
        if selection.order != sorted(selection.order):
            return stored.transpose(np.argsort(selection.order).tolist())
        return stored[()] if selection.is_scalar else stored

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self._writable:
            raise InputError(f'{self._path} is open read-only; open it with mode "r+"')
        selection = select(key, self._layout)
        # An array of another type is cast piece by piece.
        values = value if type(value) is np.ndarray else _converted(value, self.dtype)
        while values.ndim > len(selection.shape) and len(values) == 1:
            values = values.reshape(values.shape[1:])
        values = np.broadcast_to(values, selection.shape).transpose(selection.order)
        flat = values.reshape(-1) if values.flags.c_contiguous else values.flat
        for offsets, run_bytes, elements in selection.pieces(whole_batches=False):
            piece = np.ascontiguousarray(flat[elements], self.dtype)
            self._runs(run_bytes).scatter(offsets, _bytes_of(piece))

    def __getitems__(self, ids: Sequence[int]) -> list[Any]:
        """A batch's rows from one gather, as PyTorch's `DataLoader` wants them."""
        return list(self[as_index_array(ids)])

    def __iter__(self) -> Iterator[Any]:
        return (row.copy() for rows in self._slabs() for row in self[rows])

    def __contains__(self, value: Any) -> bool:
        return any(value in self._read(rows) for rows in self._slabs())

    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = object.__hash__

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an oarlock.Array is in a file, so it cannot be had without a copy")
        if self.nbytes > self._memory:
            size, budget = map(_native.format_size, (self.nbytes, self._memory))
            raise MemoryError(
                f"{self._path} holds {size}, beyond its budget of {budget}; index a part of it, "
                "raise memory=, or write x[:] if all is meant"
            )
        return np.asarray(self._read(...), dtype)

    def prefetch(self, ids: ArrayLike) -> None:
        """Starts to read these rows, as far as half the cache holds them."""
        if self._has_rows:
            self._rows().prefetch(self._row_ids(ids).ravel())

    def pool(
        self,
        ids: ArrayLike,
        offsets: ArrayLike | None = None,
        mode: Literal["sum", "mean"] = "sum",
    ) -> NDArray[Any]:
        """The sum or mean of each bag of rows, as `torch.nn.EmbeddingBag` gives it.

        `offsets` says where each bag starts in `ids`; without it, `ids` has a row for each bag. An
        empty bag gives zeros. Each distinct row is read once.
        """
        rows = self._rows() if self._has_rows else None
        return pool_rows(self, rows, self._row_ids(ids), offsets, mode)

    def counters(self) -> dict[str, int]:
        """The cache's totals in this process: `hits`, `misses`, `reads`, `bytes_read` and so on."""
        return self._bytes().counters()

    def flush(self) -> None:
        """Makes all writes durable, and visible to other hosts. This host sees them at once."""
        self._bytes().sync()

    def close(self) -> None:
        """Frees the cache and the file."""
        self._open = None

    def __enter__(self) -> "Array":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        state = {
            "path": self._path,
            "mode": "r+" if self._writable else "r",
            "memory": self._memory,
        }
        return state | dict(zip(("dtype", "shape", "offset"), self._raw or (), strict=False))

    def __setstate__(self, state: dict[str, Any]) -> None:
        Array.__init__(self, **state)

    def __repr__(self) -> str:
        return f"oarlock.Array({self._path!r}, shape={self.shape}, dtype={self.dtype})"

    def _bytes(self) -> _native.CachedBytes:
        if self._open is None:
            raise InputError(f"{self._path} has been closed")
        return self._open

    def _slabs(self) -> Iterator[slice]:
        step = max((4 << 20) // max(self._row_bytes, 1), 1)
        return (slice(start, start + step) for start in range(0, len(self), step))

    def _rows(self) -> _native.RowView:
        return self._bytes().rows(self.shape[0], self._row_bytes, self._row_bytes)

    def _runs(self, run_bytes: int) -> _native.RowView:
        """A run may start at any byte."""
        return self._bytes().rows(self.nbytes - run_bytes + 1, 1, run_bytes)

    @staticmethod
    def _row_ids(ids: ArrayLike) -> NDArray[np.int64]:
        array = as_index_array(ids)
        if array.dtype == bool:
            raise IndexError("ids are integers; for a mask, pass numpy.flatnonzero(mask)")
        return array
