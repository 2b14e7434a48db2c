"""Writes a task's rows as an Arrow file, as a NumPy matrix, or as CSV."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from oarlock._errors import InputError
from oarlock.spark._work import Facts

HEADER_BYTES = 4096
_VECTOR_FIELDS = ["type", "size", "indices", "values"]


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _is_vector(kind: pa.DataType) -> bool:
    """MLlib's, as Spark stores it."""
    return pa.types.is_struct(kind) and [field.name for field in kind] == _VECTOR_FIELDS


def _dense(vectors: pa.Array) -> pa.Array:
    """The arrays that MLlib's vectors stand for."""
    kinds, sizes, indices, values = vectors.flatten()
    is_sparse = kinds.to_numpy(zero_copy_only=False) == 0
    if vectors.null_count or not is_sparse.any():
        return values
    counts = np.diff(values.offsets.to_numpy())
    bounds = np.append(0, np.where(is_sparse, sizes.fill_null(0).to_numpy(), counts).cumsum())
    places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    places[np.repeat(is_sparse, counts)] = indices.flatten().to_numpy()
    numbers = np.zeros(bounds[-1])
    numbers[np.repeat(bounds[:-1], counts) + places] = values.flatten().to_numpy()
    return pa.LargeListArray.from_arrays(bounds, numbers)


def matrix_type(schema: pa.Schema) -> np.dtype[Any]:
    """The type of a matrix in which the columns, numbers or arrays of them, lie side by side."""
    kinds = []
    for field in schema:
        kind = field.type.value_type if _is_list(field.type) else field.type
        kind = pa.float64() if _is_vector(field.type) else kind
        if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()):
            raise InputError(
                f"the column {field.name!r} holds {field.type}, and a matrix holds only numbers; "
                "leave it out, or cast it"
            )
        kinds.append(kind.to_pandas_dtype())
    return np.result_type(*kinds)


def check_for_csv(schema: pa.Schema) -> None:
    for field in schema:
        if pa.types.is_nested(field.type) or pa.types.is_binary(field.type):
            raise InputError(
                f"the column {field.name!r} holds {field.type}, which CSV cannot; "
                'leave it out, or use format="arrow"'
            )


def _block_of(column: pa.Array, name: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    column = _dense(column) if _is_vector(column.type) else column
    values = column.flatten() if _is_list(column.type) else column
    if column.null_count or values.null_count:
        raise InputError(
            f"the column {name!r} has a null, which a matrix cannot hold; fill or drop it"
        )
    if values is not column and np.ptp(np.diff(column.offsets.to_numpy())):
        raise InputError(f"the arrays in the column {name!r} differ in length")
    try:
        values = values.cast(pa.from_numpy_dtype(dtype))
    except pa.ArrowInvalid as error:
        raise InputError(f"the column {name!r} does not fit a matrix of {dtype}: {error}") from None
    block: NDArray[Any] = values.to_numpy(zero_copy_only=False)
    return block.reshape(len(column), len(block) // len(column))


def blocks_of(batch: pa.RecordBatch, dtype: np.dtype[Any]) -> list[NDArray[Any]]:
    """A matrix for each column of a batch that has rows."""
    named = zip(batch.columns, batch.schema.names, strict=True)
    return [_block_of(column, name, dtype) for column, name in named]


def side_by_side(blocks: list[NDArray[Any]]) -> NDArray[Any]:
    if len(blocks) == 1:
        return blocks[0]
    # One transposition is several times faster than a strided copy for each column.
    return np.ascontiguousarray(np.concatenate([block.T for block in blocks]).T)


def agree_on_widths(schema: pa.Schema, seen: Iterable[list[int] | None]) -> list[int]:
    """None stands for no rows."""
    known = [widths for widths in seen if widths is not None]
    for name, *widths in zip(schema.names, *known, strict=True):
        if len(set(widths)) > 1:
            raise InputError(f"the arrays in the column {name!r} differ in length")
    return known[0] if known else [int(not pa.types.is_nested(kind)) for kind in schema.types]


def width_of(schema: pa.Schema, parts: list[Facts]) -> int:
    """The columns of the matrix whose parts write_matrix() has written."""
    return sum(agree_on_widths(schema, (part["widths"] for part in parts)))


def write_header(path: Path, dtype: np.dtype[Any], rows: int, columns: int) -> None:
    text = repr({"descr": dtype.str, "fortran_order": False, "shape": (rows, columns)})
    start = np.lib.format.magic(1, 0) + (HEADER_BYTES - 10).to_bytes(2, "little")
    with path.open("r+b") as file:
        file.write((start + text.encode()).ljust(HEADER_BYTES - 1) + b"\n")


def write_matrix(batches: Iterator[pa.RecordBatch], schema: pa.Schema, path: Path) -> Facts:
    """Leaves room for the header, since a task without rows learns the width from the others."""
    dtype, rows, widths = matrix_type(schema), 0, None
    with path.open("wb") as file:
        file.seek(HEADER_BYTES)
        for batch in filter(len, batches):
            blocks = blocks_of(batch, dtype)
            widths = agree_on_widths(schema, [widths, [block.shape[1] for block in blocks]])
            file.write(side_by_side(blocks).reshape(-1).view(np.uint8).data)
            rows += len(batch)
    return {"rows": rows, "widths": widths}


def write_table(batches: Iterator[pa.RecordBatch], schema: pa.Schema, path: Path) -> Facts:
    open_writer = pa.csv.CSVWriter if path.suffix == ".csv" else pa.ipc.new_file
    rows = 0
    with open_writer(str(path), schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += len(batch)
    return {"rows": rows}
