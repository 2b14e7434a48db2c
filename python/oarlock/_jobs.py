"""Starts the `oarlock` program for a job, which ends if its call is interrupted or killed."""

import json
import os
import signal
import site
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import IO, Any

from oarlock import _native
from oarlock._errors import Error, InputError
from oarlock._waiting import read_some

PROGRAM = Path(__file__).parent / "bin" / "oarlock"
Process = subprocess.Popen[bytes]


def environment() -> dict[str, str]:
    return {**os.environ, "OARLOCK_PYTHON": sys.executable}


def _relay_notes(process: Process) -> int:
    assert process.stderr
    while chunk := read_some(process.stderr.fileno()):
        if sys.stderr is not None:
            print(chunk.decode(errors="replace"), end="", file=sys.stderr, flush=True)
    return process.wait()


def _stop(process: Process) -> None:
    """Ctrl-C lets the program end its ranks and its job on a cluster."""
    process.send_signal(signal.SIGINT)
    try:
        process.communicate(timeout=30)
    finally:
        process.kill()
        process.wait()


def _supervise(command: Sequence[str], variables: Mapping[str, str], output: IO[bytes]) -> int:
    """Returns the exit code."""
    started: Future[Process] = Future()
    is_over = threading.Event()

    # Signal handlers run on the main thread, where one that raised inside Popen would lose the
    # process. The kernel signals the program when its parent thread ends, so this one stays.
    def be_parent() -> None:
        if not started.set_running_or_notify_cancel():
            return
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env={**variables, "OARLOCK_CALLER": str(os.getpid())},
            )
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(process)
        is_over.wait()
        assert process.stderr
        process.stderr.close()

    parent = threading.Thread(target=be_parent, name="oarlock-program", daemon=True)
    try:
        parent.start()
        return _relay_notes(started.result())
    except BaseException:
        if not started.cancel() and started.exception() is None:
            _stop(started.result())
        raise
    finally:
        is_over.set()
        if parent.is_alive():
            parent.join()


def run_job(words: Sequence[str]) -> dict[str, Any]:
    """Returns the command's `--json`. Its notes go to `sys.stderr`, and a failure is raised."""
    report, failure = _native.MemoryFile("a job's report"), _native.MemoryFile("a job's failure")
    variables = environment() | {"OARLOCK_CALLER_FAILURE": failure.path}
    # The program's Python child must find this package, wherever `sys.path` has led to it.
    if (home := str(PROGRAM.parents[2])) not in site.getsitepackages():
        earlier = variables.get("PYTHONPATH")
        variables["PYTHONPATH"] = f"{earlier}{os.pathsep}{home}" if earlier else home
    if sys.stderr is not None and sys.stderr.isatty():
        variables["OARLOCK_RELAYED_TERMINAL"] = "1"
    with open(report.path, "wb") as output:
        code = _supervise([str(PROGRAM), *words, "--json"], variables, output)
    if code == 0:
        return dict(json.loads(Path(report.path).read_bytes()))
    cause = Path(failure.path).read_text(errors="replace")
    if code < 0:
        cause = f"oarlock {words[0]} ended with {signal.Signals(-code).name}"
    raise (InputError if code == 2 else Error)(cause or f"oarlock {words[0]} ended with {code}")
