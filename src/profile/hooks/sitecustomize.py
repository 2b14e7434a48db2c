"""Times Python's garbage collector and samples its stacks, for `oarlock run --profile`.

Forked workers end without running any handler, so both are written as they grow. This file loads
into whichever Python 3 the job has.
"""

import _signal  # type: ignore[import-not-found]
import atexit
import contextlib
import functools
import gc
import itertools
import operator
import os
import sys
import time
from _thread import allocate_lock, get_ident, start_new_thread
from collections.abc import Iterator
from gc import disable, enable, isenabled
from os import close, getpid, write
from os import open as open_file
from sys import _current_frames, getswitchinterval, setswitchinterval
from time import clock_gettime, monotonic, process_time, sleep
from types import FrameType


def _watch_collector(folder: str) -> None:
    """Python drops what a collector's callback raises, and a signal's handler would run inside any
    callback that has bytecode or formats a number. So this one is put together from functions
    written in C, and writes a binary one.
    """
    import mmap

    # A child keeps its parent's map, since the program may have reused that one's descriptor.
    maps = []

    callbacks: list[functools.partial[object]] = []

    def begin() -> None:
        path = folder + "/gc-" + str(os.getpid())
        with contextlib.suppress(OSError, ValueError), open(path, "w+b", 0) as file:
            file.write(bytes(8))
            maps.append(mmap.mmap(file.fileno(), 8))
        # No object outlives a call: one that did would pin an arena, and slow the program's own.
        total = memoryview(maps[-1] if maps else bytearray(8)).cast("d")
        origin = memoryview(bytearray(8)).cast("d")
        clock = iter(time.perf_counter, None)
        steps: list[Iterator[None]] = []
        for known, wanted in [(total, origin), (origin, total)]:
            values = map(operator.sub, clock, iter(functools.partial(known.__getitem__, 0), None))
            steps += [
                map(functools.partial(operator.setitem, wanted, 0), values),
                itertools.repeat(None),
            ]
        # Starts and stops alternate, and max() calls its key for both of a callback's arguments.
        step = functools.partial(next, map(bool, map(next, itertools.cycle(steps))))
        gc.callbacks[:] = [other for other in gc.callbacks if other not in callbacks]
        callbacks[:] = [functools.partial(max, key=step)]
        gc.callbacks.extend(callbacks)

    os.close(os.open(folder + "/hooked-python", os.O_WRONLY | os.O_CREAT, 0o600))
    begin()
    os.register_at_fork(after_in_child=begin)


class _Sampler:
    """A thread that reads the other threads' frames. It sets no timer, signal handler or trace
    function, which are the program's own profiler's.

    A collection must not start on this thread, where it would run the program's finalizers. So
    only look() and count() make containers, with the collector off. Its functions were imported
    before the program could replace them.
    """

    # A thread that waits long for the interpreter's lock gets it where the program lets go of it,
    # and would blame those places. While one thread works, only this one ever waits.
    SWITCH_SECONDS = 0.0005

    def __init__(self, folder: str, usual_switch_seconds: float, is_fork: bool) -> None:
        self.process, self.main, self.is_fork = getpid(), get_ident(), is_fork
        self.path = folder + "/stacks-python-" + str(self.process)
        self.usual_switch_seconds = usual_switch_seconds
        self.lines: list[str] = []
        # Each thread's CPU time at its last sample, and when it was last seen to have worked.
        self.counted = {self.process: _cpu_seconds(self.process)}
        self.seen = self.counted.copy()
        self.due = monotonic() + 0.02
        self.is_left_alone = False
        self.has_started = allocate_lock()

    def start(self) -> None:
        # The thread inherits the mask, and so never takes a signal that is the program's.
        mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        with contextlib.suppress(RuntimeError), self.has_started:
            start_new_thread(self.run, ())
            self.has_started.acquire()
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)

    def run(self) -> None:
        try:
            self.append("/proc/thread-self/comm", "oarlock-stacks", 0)
        finally:
            self.has_started.release()
        written = 0.0
        monitoring = getattr(sys, "monitoring", None)
        while not self.is_left_alone:
            if self.due > monotonic():
                sleep(abs(self.due - monotonic()))
            # From Python 3.12 on, cProfile would see every function that this thread calls.
            if monitoring and monitoring.get_tool(monitoring.PROFILER_ID):
                break
            has_worked = self.sample()
            # Each write lets go of the lock three times, which a long run should not pay for.
            if not has_worked or process_time() < 1 or process_time() - written > 0.25:
                written = process_time()
                self.write()
        if abs(getswitchinterval() - self.SWITCH_SECONDS) < 2e-6:
            setswitchinterval(self.usual_switch_seconds)

    def sample(self) -> bool:
        late = monotonic() - self.due - getswitchinterval()
        collects = isenabled()
        disable()
        try:
            found = self.look()
        finally:
            if collects:
                enable()
        has_worked, is_alone = len(found) > 0, len(found) < 2
        self.due = monotonic() + (0.04 if has_worked else 0.1)
        # In a long call that keeps the lock, this thread would wake at every interval.
        self.hurry_switches(is_alone and late < 0.02)
        # One that had the lock was running. Any other is asleep there unless it goes on now, and
        # its time then goes to its next sample.
        had_lock = is_alone and late >= 0
        if found and not had_lock:
            sleep(0.0003)
        # Even the arguments of int() are a container.
        collects = isenabled()
        disable()
        try:
            self.count(found, had_lock)
        finally:
            if collects:
                enable()
        return has_worked

    def count(self, found: "list[tuple[int, float, str]]", had_lock: bool) -> None:
        for number, seconds, stack in found:
            spent = seconds - self.counted.get(number, 0)
            # One that only ever works for moments is never seen running.
            if had_lock or spent > 0.5 or _cpu_seconds(number) > seconds:
                self.lines.append(str(int(spent * 1e6)) + stack)
                self.counted[number] = seconds

    def look(self) -> "list[tuple[int, float, str]]":
        """The number, CPU time and stack of each thread that has worked since the last look."""
        frames = _current_frames()
        # A child that was forked by a thread ends with its last one, which must not be this.
        self.is_left_alone = self.is_fork and len(frames) == 1
        threads = getattr(sys.modules.get("threading"), "_active", {}).copy()
        numbers = {ident: getattr(each, "native_id", None) for ident, each in threads.items()}
        numbers[self.main] = self.process
        found = []
        for ident, number in numbers.items():
            if number and ident in frames:
                seconds = _cpu_seconds(number)
                if seconds > self.seen.get(number, 0) + 0.001:
                    self.seen[number] = seconds
                    found.append((number, seconds, _stack_of(frames[ident])))
        # This frame is among them, and the cycle would keep the program's variables alive.
        frames.clear()
        return found

    def hurry_switches(self, is_hurried: bool) -> None:
        usual, short = self.usual_switch_seconds, self.SWITCH_SECONDS
        if abs(getswitchinterval() - (usual if is_hurried else short)) < 2e-6:
            setswitchinterval(short if is_hurried else usual)

    def write(self) -> None:
        text = "".join(self.lines)
        self.lines.clear()
        if text and getpid() == self.process:
            self.append(self.path, text, os.O_CREAT | os.O_APPEND)

    def append(self, path: str, text: str, flags: int) -> None:
        """The lock may come back at the end of a long call, which only a sample now would see."""
        try:
            self.sample_if_due()
            file = open_file(path, os.O_WRONLY | flags, 0o600)
            try:
                self.sample_if_due()
                write(file, text.encode("utf-8", "replace"))
                self.sample_if_due()
            finally:
                close(file)
        except OSError:
            return

    def sample_if_due(self) -> None:
        if monotonic() > self.due and get_ident() != self.main:
            self.sample()


def _cpu_seconds(thread: int) -> float:
    """By Linux's number for its clock, which unlike pthread's is safe once it has ended."""
    try:
        return clock_gettime(~thread << 3 | 6)
    except OSError:
        return 0


def _stack_of(frame: "FrameType | None") -> str:
    fields = [""]
    while frame and len(fields) < 600:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name) or "?"
        if name.endswith(">") and name != "<module>":
            name += " at " + str(code.co_firstlineno)
        fields += name, code.co_filename or "?", str(frame.f_lineno or code.co_firstlineno)
        frame = frame.f_back
    return "\x1f".join(fields).replace("\n", " ") + "\n"


def _sample_stacks(folder: str) -> None:
    try:
        _signal.signal(_signal.SIGKILL, _signal.SIG_DFL)
    except ValueError:
        return  # This is a subinterpreter, which could not end while it had a thread.
    except OSError:
        pass
    usual_switch_seconds = getswitchinterval()

    def start(is_fork: bool = True) -> None:
        sampler = _Sampler(folder, usual_switch_seconds, is_fork)
        sampler.start()
        atexit.register(sampler.write)

    start(is_fork=False)
    os.register_at_fork(after_in_child=start)
    if sys.version_info >= (3, 12):
        import warnings

        # The thread holds no lock that a child could want.
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)


def _load_the_sites_own() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


with contextlib.suppress(AttributeError, ImportError, KeyError, OSError):
    _watch_collector(os.environ["OARLOCK_PROFILE_FOLDER"])
    if os.environ.get("OARLOCK_STACKS") != "no":
        _sample_stacks(os.environ["OARLOCK_PROFILE_FOLDER"])
_load_the_sites_own()
