"""Memory budgets, as users write them and by default."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from oarlock import _native
from oarlock._errors import InputError, type_name_of

Size = float | str
"""Bytes, or a size such as "512M" (binary) or "2GB" (decimal)."""


def bytes_in(size: Size) -> int:
    if isinstance(size, str):
        return _native.parse_size(size)
    if not isinstance(size, Real):
        raise TypeError(f'memory is bytes or a size such as "512M", and not a {type_name_of(size)}')
    if not 1 <= size < 2**63:
        raise InputError(f"a budget of {size} bytes is not possible")
    return int(size)


def share_of(job: Mapping[str, Any]) -> tuple[int | None, int | None, bool, bool]:
    """The threads, the bytes, `quiet` and `force`, checked."""
    threads, memory = job.get("threads"), job.get("memory")
    if not isinstance(threads, Integral | None):
        raise TypeError(f"threads is a whole number, and not a {type_name_of(threads)}")
    if threads is not None and not 1 <= int(threads) <= 4096:
        raise InputError(f"threads must be 1 or more, up to 4096, not {threads}")
    sizes = None if threads is None else int(threads), None if memory is None else bytes_in(memory)
    return *sizes, bool(job.get("quiet")), bool(job.get("force"))


def work_within(threads: int | None, memory: Size | None) -> _native.Work:
    """What is None is this process's share of the host, as for a command."""
    return _native.Work(*share_of({"threads": threads, "memory": memory})[:2])


def cache_budget(memory: Size | None) -> int:
    """The default lets a process and eight forked workers each fill two caches."""
    if memory is not None:
        return bytes_in(memory)
    return max(work_within(None, None).memory_bytes // 18, 1 << 20)
