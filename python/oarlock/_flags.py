"""The commands' flags as keywords, and as the words of a command line."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from oarlock._budget import Size, bytes_in
from oarlock._errors import InputError

FilePath = str | os.PathLike[str]

SWITCHES = ("directed", "force", "profile", "quiet", "undirected", "unweighted", "weighted")
"""Any value stands for its truth, as `0` and `numpy.False_` do."""
_YES_OR_NO = ("header", "comments")
_REPEATED = ("scheduler_option", "column_name", "init_name", "source")
_ANSWERS = {"True": "yes", "False": "no"}


class JobFlags(TypedDict, total=False):
    """The job flags of docs/run.md. None leaves a flag out."""

    ranks: int | None
    threads: int | None
    memory: Size | None
    device: Literal["auto", "cpu", "gpu"] | None
    gpus: int | None
    gpu_memory: Size | None
    on: str | None
    ranks_per_host: int | None
    queue: str | None
    conf: Mapping[str, str] | None
    scheduler_option: Sequence[str] | None
    deploy_mode: Literal["client", "cluster"] | None
    fabric: FilePath | None
    traffic: FilePath | None
    host_rate: str | None
    uplinks: int | None
    uplink_rate: str | None
    env: Mapping[str, str] | None
    mpi: str | None
    bind: Literal["auto", "none"] | None
    timeout: float | str | None
    grace: float | str | None
    wait: float | str | None
    silence: float | str | None
    retries: int | None
    profile: bool
    name: str | None
    record: FilePath | None
    force: bool
    quiet: bool


class ReadFlags(TypedDict, total=False):
    """The flags of docs/inputs.md that say how to read a file."""

    format: str | None
    sheet: str | None
    encoding: str | None
    separator: str | None
    quotes: Literal["double", "backslash", "none"] | None
    header: bool | None
    skip_lines: int | None
    comments: bool | None
    decimal: Literal["point", "comma"] | None
    dates: Literal["dmy", "mdy"] | None
    totals: Literal["skip", "data"] | None


def refuse_read_flags(flags: Mapping[str, object]) -> None:
    for name in ReadFlags.__annotations__:
        if flags.get(name) is not None:
            raise InputError(f"{name} is for a file")


def column_list(names: str | Sequence[str | int] | None) -> str | None:
    """As --columns and --group-by take it."""
    if names is None or isinstance(names, str):
        return names
    return ",".join('"' + str(name).replace('"', '""') + '"' for name in names) or None


def pairs_for(flags: Mapping[str, object]) -> list[tuple[str, str | None]]:
    """Each flag's name and its value, which is None for True. A list or mapping repeats a flag."""
    pairs: list[tuple[str, str | None]] = []
    for keyword, value in flags.items():
        name = keyword.replace("_", "-")
        if keyword in _YES_OR_NO and value is not None:
            # pandas' `header=0` means that there is one, so the driver is left to refuse it.
            pairs.append((name, _ANSWERS.get(str(value), str(value))))
        elif keyword in SWITCHES:
            pairs += [(name, None)] if value else []
        elif keyword in _REPEATED and isinstance(value, (list, tuple)):
            pairs += [(name, str(each)) for each in value]
        elif keyword.endswith("memory") and isinstance(value, float):
            pairs.append((name, str(bytes_in(value))))
        elif isinstance(value, Mapping):
            pairs += [(name, f"{key}={each}") for key, each in value.items()]
        elif isinstance(value, os.PathLike):
            pairs.append((name, os.fspath(value)))
        elif value is not None and value is not False:
            pairs.append((name, None if value is True else str(value)))
    return pairs


def keywords_for(flags: Mapping[str, object]) -> list[tuple[str, bytes]]:
    """As the compiled module takes them."""
    return [(name, os.fsencode(value or "")) for name, value in pairs_for(flags)]


def words_for(flags: Mapping[str, object]) -> list[str]:
    """`gpu_memory="1G"` gives `--gpu-memory=1G`."""
    words = []
    for name, value in pairs_for(flags):
        # The program would take the next word for an empty value after `=`.
        words += [f"--{name}={value}"] if value else [f"--{name}", *[""] * (value == "")]
    return words


def check_keywords(given: Mapping[str, object], known: Any) -> None:
    """`known` is a TypedDict."""
    for name in given.keys() - known.__annotations__.keys():
        raise TypeError(
            f"there is no keyword {name!r}; there are {', '.join(known.__annotations__)}"
        )


def location_of(path: FilePath) -> str:
    """A word that no command takes for a flag, or for its standard input."""
    word = os.fspath(path)
    return f"./{word}" if word.startswith("-") else word


def locations_in(source: object) -> list[str]:
    """Of a path, or of a list of paths. Anything else has none."""
    paths: list[Any] = source if isinstance(source, list) else [source]
    if all(isinstance(path, (str, os.PathLike)) for path in paths):
        return list(map(location_of, paths))
    return []


def require_dataset(path: str) -> None:
    if not os.path.exists(path):
        raise InputError(f"{path} is gone; an import that must last needs dataset=")
