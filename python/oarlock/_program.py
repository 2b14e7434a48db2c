"""Runs the `oarlock` program, which gives every workload its ranks, clusters and GPUs."""

import json
import os
import re
import signal
import site
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from oarlock import _native
from oarlock._budget import Size, bytes_in
from oarlock._errors import Error, InputError
from oarlock._process import Process, supervise
from oarlock._waiting import read_some

PROGRAM = Path(__file__).parent / "bin" / "oarlock"
FilePath = str | os.PathLike[str]

_YES_OR_NO = ("header", "comments")
_ANSWERS = {"True": "yes", "False": "no"}
_FAILURE = re.compile(rb"(?:^|(?<=\n)|(?<=\x1b\[K))oarlock: ")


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


def words_for(flags: Mapping[str, object]) -> list[str]:
    """`gpu_memory="1G"` gives `--gpu-memory=1G`, True the bare flag, and a mapping one for each."""
    words = []
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if name in _YES_OR_NO and value is not None:
            # pandas' `header=0` means that there is one, so the program is left to refuse it.
            words.append(f"{flag}={_ANSWERS.get(str(value), value)}")
        elif name in ("scheduler_option", "column_name", "source") and isinstance(
            value, (list, tuple)
        ):
            words += [word for each in value for word in words_for({name: str(each)})]
        elif isinstance(value, Mapping):
            words += [f"{flag}={key}={each}" for key, each in value.items()]
        elif isinstance(value, os.PathLike):
            words.append(f"{flag}={os.fspath(value)}")
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            # The program would take the next word for an empty value after `=`.
            words += [f"{flag}={value}"] if value != "" else [flag, ""]
    return words


def check_keywords(given: Mapping[str, object], known: Any) -> None:
    """`known` is a TypedDict."""
    for name in given.keys() - known.__annotations__.keys():
        raise TypeError(
            f"there is no keyword {name!r}; there are {', '.join(known.__annotations__)}"
        )


def job_words(flags: JobFlags, known: Any = JobFlags) -> list[str]:
    check_keywords(flags, known)
    sizes = {
        name: bytes_in(size)
        for name, size in flags.items()
        if name.endswith("memory") and isinstance(size, float)
    }
    return words_for({**flags, **sizes})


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


def environment() -> dict[str, str]:
    return {**os.environ, "OARLOCK_PYTHON": sys.executable}


def _show(text: bytes) -> None:
    if text and sys.stderr is not None:
        print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)


def _relay_notes(process: Process) -> tuple[int, bytes]:
    """Returns the exit code and, held back, what would be the cause if the program had failed."""
    assert process.stderr
    held = b""
    while chunk := read_some(process.stderr.fileno()):
        held += chunk
        start = max((found.start() for found in _FAILURE.finditer(held)), default=len(held))
        _show(held[:start])
        held = held[start:]
    return process.wait(), held


def run(words: Sequence[str]) -> bytes:
    """Returns its standard output. Its notes go to `sys.stderr`, and a failure is raised."""
    variables = environment()
    # The program's Python child must find this package, wherever `sys.path` has led to it.
    if (home := str(PROGRAM.parents[2])) not in site.getsitepackages():
        earlier = variables.get("PYTHONPATH")
        variables["PYTHONPATH"] = f"{earlier}{os.pathsep}{home}" if earlier else home
    if sys.stderr is not None and sys.stderr.isatty():
        variables["OARLOCK_RELAYED_TERMINAL"] = "1"
    memory = _native.MemoryFile("a command's report")
    with open(memory.path, "w+b") as output:
        code, last_words = supervise([str(PROGRAM), *words], variables, output, _relay_notes)
        if code == 0:
            _show(last_words)
            output.seek(0)
            return output.read()
    cause = last_words.decode(errors="replace").removeprefix("oarlock: ").strip()
    if code < 0:
        cause = f"oarlock {words[0]} ended with {signal.Signals(-code).name}"
    raise (InputError if code == 2 else Error)(cause)


def report(words: Sequence[str]) -> dict[str, Any]:
    """The command's `--json`."""
    result: dict[str, Any] = json.loads(run([*words, "--json"]))
    return result
