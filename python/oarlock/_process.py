"""A process that ends with the call that started it, whenever that is interrupted or killed."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import IO, TypeVar

Result = TypeVar("Result")
Process = subprocess.Popen[bytes]


def _stop(process: Process) -> None:
    """Ctrl-C lets the program end its ranks and its job on a cluster."""
    process.send_signal(signal.SIGINT)
    try:
        process.communicate(timeout=30)
    finally:
        process.kill()
        process.wait()


def supervise(
    command: Sequence[str],
    variables: Mapping[str, str],
    output: IO[bytes],
    follow: Callable[[Process], Result],
) -> Result:
    """Starts the `oarlock` program. `follow` must read its standard error and wait for it."""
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
        return follow(started.result())
    except BaseException:
        if not started.cancel() and started.exception() is None:
            _stop(started.result())
        raise
    finally:
        is_over.set()
        if parent.is_alive():
            parent.join()
