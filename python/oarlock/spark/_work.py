"""What a barrier stage is to do, as the driver hands it to every task."""

import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from oarlock._errors import Error, InputError

Facts = dict[str, Any]
"""Small enough for the driver, and fit for JSON."""


class Work(ABC):
    """The methods are called in this order. `folder` is the task's own, and ends with it."""

    gathers: bool = False
    """Whether one rank takes every task's input, which task 0 then has as `parts/NUMBER`."""
    is_users: ClassVar[bool] = False
    """Whether it runs a user's program, which may change its files and write others."""

    @abstractmethod
    def write_input(self, batches: Iterator[pa.RecordBatch], folder: Path) -> tuple[Path, Facts]:
        """Returns the rank's `{input}`, and what task 0 should know of it. That has `rows`."""

    def settle(self, parts: list[Facts]) -> Facts:
        """In task 0: what every task must know of all their inputs."""
        return {}

    def agree(self, file: Path, settled: Facts) -> None:  # noqa: B027
        """Completes the input."""

    @abstractmethod
    def command(self, folder: Path, parts: list[Facts], flags: list[str]) -> list[str] | None:
        """In task 0: the arguments of `oarlock`, or None if there is nothing to run."""

    @abstractmethod
    def results(
        self, folder: Path, task: int, facts: Facts
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Batches, each with its partition of the result. The driver gets `facts` afterwards."""

    def unread_files(self, folder: Path, has_failed: bool) -> Iterable[tuple[str, Path]]:
        """After results(): the files that its batches do not hold, each with a name."""
        return []

    def close(self) -> None:  # noqa: B027
        """Also after a failure, since Spark keeps its workers."""


@dataclass(frozen=True)
class Order:
    work: Work
    schema: pa.Schema
    """Of the input."""
    is_chunked: bool
    """Whether the input comes as the chunks of _chunks.py."""
    tasks: int
    flags: list[str]
    scratch: str | None
    users_folder: str
    """Where the driver puts the files that the ranks leave."""
    name: str = field(default_factory=lambda: secrets.token_hex(16))
    secret: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)


def failure_of(error: BaseException) -> Facts:
    return {
        "message": str(error) if isinstance(error, (Error, OSError)) else repr(error),
        "is_input": isinstance(error, InputError),
    }


def error_of(failure: Facts) -> Error:
    return (InputError if failure["is_input"] else Error)(failure["message"])


def own_variables() -> dict[str, str]:
    """A Python worker's, without the key to its daemon."""
    return {name: value for name, value in os.environ.items() if "WORKER_FACTORY" not in name}
