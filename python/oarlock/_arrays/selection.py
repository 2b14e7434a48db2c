"""Turns an index of NumPy's into the runs of bytes that it selects."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oarlock._arrays.layout import Layout

Offsets = NDArray[np.int64]

PIECE_BYTES = 8 << 20
PIECE_RUNS = 1 << 17
_VALID = "only integers, slices, ..., None, and arrays of integers or booleans are valid indices"


class Piece(NamedTuple):
    """Runs of one length, and the elements of the result that they hold, in the file's order."""

    offsets: Offsets
    run_bytes: int
    elements: slice


def as_index_array(item: object) -> NDArray[Any]:
    """Of booleans or of int64."""
    array = np.asarray(item)
    if array.dtype == np.int64 or array.dtype == bool:
        return array
    is_empty_list = array.size == 0 and not isinstance(item, np.ndarray)
    if array.dtype.kind == "O" and all(isinstance(each, int) for each in array.flat):
        raise IndexError("an index is out of bounds: it does not fit in 64 bits")
    if array.dtype.kind not in "iu" and not is_empty_list:
        advice = "; to read a field, write x[rows][name]" if isinstance(item, str) else ""
        raise IndexError(_VALID + advice)
    if array.dtype == np.uint64 and array.size and array.max() >= 2**63:
        raise IndexError(f"index {array.max()} is out of bounds")
    return array.astype(np.int64)


def _wrapped(indices: Offsets, axis: int, extent: int) -> Offsets:
    for index in (indices.min(), indices.max()) if indices.size else ():
        if not -extent <= index < extent:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
    return np.where(indices < 0, indices + extent, indices)


def _axes_taken(item: Any) -> int:
    if isinstance(item, np.ndarray) and item.dtype == bool:
        return item.ndim
    return 0 if item is None or item is ... else 1


def _items_of(key: object, ndim: int) -> list[Any]:
    """With exactly one ellipsis."""
    items = [
        item if item is None or item is ... or isinstance(item, slice) else as_index_array(item)
        for item in (key if isinstance(key, tuple) else [key])
    ]
    ellipses = sum(item is ... for item in items)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if (taken := sum(map(_axes_taken, items))) > ndim:
        raise IndexError(f"too many indices: the array has {ndim} axes, but {taken} were indexed")
    return items if ellipses else [*items, ...]


def _offsets_of(item: NDArray[Any], axis: int, layout: Layout) -> Offsets:
    strides = layout.strides[axis:]
    if item.dtype != bool:
        return _wrapped(item, axis, layout.shape[axis]) * strides[0]
    if item.ndim == 0:
        return np.zeros(int(item), np.int64)
    # NumPy lets an axis of a mask be empty, whatever the array's.
    extents = zip(item.shape, layout.shape[axis:], strict=False)
    if any(own not in (0, wanted) for own, wanted in extents):
        raise IndexError(
            f"a boolean index of shape {item.shape} does not match {layout.shape} at axis {axis}"
        )
    places = zip(item.nonzero(), strides, strict=False)
    return np.asarray(sum(indices * stride for indices, stride in places))


@dataclass
class Selection:
    layout: Layout
    shape: tuple[int, ...]
    is_scalar: bool
    axes: list[range | Offsets]
    """An element's place is a sum with one offset from each. The file's slowest comes first."""
    order: list[int]
    """The result's axes in that order. Those of the index arrays keep C order among themselves,
    so that the last of several writes to one element is the one that NumPy keeps."""

    @classmethod
    def of(cls, key: object, layout: Layout) -> "Selection":
        items = _items_of(key, len(layout.shape))
        skipped = len(layout.shape) - sum(map(_axes_taken, items))
        strides = layout.strides
        axes: list[range | Offsets] = []
        arrays: dict[int, Offsets] = {}
        place_of_arrays = axis = 0
        for position, item in enumerate(items):
            if item is None:
                axes.append(range(1))
            elif isinstance(item, np.ndarray):
                place_of_arrays = len(axes)
                arrays[position] = _offsets_of(item, axis, layout)
                axis += _axes_taken(item)
            else:
                for part in [slice(None)] * skipped if item is ... else [item]:
                    chosen, stride = range(layout.shape[axis])[part], max(strides[axis], 1)
                    axes.append(
                        range(chosen.start * stride, chosen.stop * stride, chosen.step * stride)
                    )
                    axis += 1

        try:
            table = np.asarray(sum(arrays.values(), np.int64(0)))
        except ValueError as error:
            raise IndexError(f"the index arrays' shapes do not match: {error}") from None
        # The arrays' axes stand where the arrays do, or first if anything parts them.
        if arrays and max(arrays) - min(arrays) >= len(arrays):
            place_of_arrays = 0
        shape = [len(each) for each in axes]
        shape[place_of_arrays:place_of_arrays] = table.shape
        axes.insert(place_of_arrays, table.ravel())
        order = list(range(len(shape)))
        if layout.is_fortran:
            first, last = place_of_arrays, place_of_arrays + table.ndim
            order = order[last:][::-1] + order[first:last] + order[:first][::-1]
            axes.reverse()
        has_ellipsis = any(item is ... for item in (key if isinstance(key, tuple) else [key]))
        is_scalar = not shape and not has_ellipsis
        return cls(layout, tuple(shape), is_scalar, axes, order)

    def pieces(self, whole_batches: bool) -> Iterator[Piece]:
        """Each takes little memory, but with `whole_batches` one index array is never cut."""
        itemsize = self.layout.dtype.itemsize
        if math.prod(self.shape) * itemsize == 0:
            return
        base = sum(int(axis[0]) for axis in self.axes if len(axis) == 1)
        axes = [axis for axis in self.axes if len(axis) > 1]
        run = 1
        while axes and isinstance(last := axes[-1], range) and last.step == run * itemsize:
            base += last.start
            run *= len(axes.pop())

        runs = math.prod(map(len, axes))
        longest = max(PIECE_BYTES // itemsize, 1)
        step = min(max(longest // run, 1), PIECE_RUNS)
        if whole_batches and run <= longest and len(axes) == 1 and not isinstance(axes[0], range):
            step = runs
        for first in range(0, runs, step):
            offsets = _sum_offsets(axes, first, min(first + step, runs)) + base
            for start in range(0, run, longest):
                length = min(longest, run - start)
                element = first * run + start
                elements = slice(element, element + len(offsets) * length)
                yield Piece(offsets + start * itemsize, length * itemsize, elements)


@dataclass
class MaskSelection:
    """One mask, which is walked in pieces: its indices would take eight times its own memory."""

    layout: Layout
    mask: NDArray[np.bool_]
    is_scalar = False

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return int(np.count_nonzero(self.mask)), *self.layout.shape[self.mask.ndim :]

    @property
    def order(self) -> list[int]:
        return list(range(len(self.shape)))

    def pieces(self, whole_batches: bool) -> Iterator[Piece]:
        run_bytes, run = self.layout.strides[self.mask.ndim - 1], math.prod(self.shape[1:])
        flat = self.mask.reshape(-1)
        step = min(max(PIECE_BYTES // run_bytes, 1), PIECE_RUNS)
        done = 0
        for first in range(0, len(flat), PIECE_RUNS):
            chosen = np.flatnonzero(flat[first : first + PIECE_RUNS]) + first
            for start in range(0, len(chosen), step):
                offsets = chosen[start : start + step] * run_bytes
                yield Piece(offsets, run_bytes, slice(done, done := done + len(offsets) * run))


def select(key: object, layout: Layout) -> Selection | MaskSelection:
    is_mask = isinstance(key, np.ndarray) and key.dtype == bool and key.ndim > 0
    if is_mask and layout.nbytes > 0 and not layout.is_fortran:
        mask = np.asarray(key)
        if mask.shape == layout.shape[: mask.ndim] and layout.strides[mask.ndim - 1] <= PIECE_BYTES:
            return MaskSelection(layout, mask)
    return Selection.of(key, layout)


def _sum_offsets(axes: list[range | Offsets], first: int, last: int) -> Offsets:
    numbers = np.arange(first, last, dtype=np.int64)
    offsets = np.zeros_like(numbers)
    for axis in reversed(axes):
        numbers, places = np.divmod(numbers, len(axis))
        offsets += axis.start + places * axis.step if isinstance(axis, range) else axis[places]
    return offsets
