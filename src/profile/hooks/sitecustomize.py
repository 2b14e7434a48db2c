"""Times Python's garbage collector and samples its stacks, for `oarlock run --profile`.

Forked workers end without running any handler, so both are written as they grow. This file loads
into whichever Python 3 the job has.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import atexit
import contextlib
import functools
import gc
import itertools
import operator
import os
import sys
import time
from collections.abc import Iterator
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
    function, which are the program's own profiler's."""

    # A thread that waits long for the interpreter's lock gets it where the program lets go of it,
    # and would blame those places. While one thread works, only this one ever waits.
    SWITCH_SECONDS = 0.0005

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.usual_switch_seconds = sys.getswitchinterval()
        # gevent replaces these.
        self.sleep, self.start_thread = time.sleep, _thread.start_new_thread
        self.own_ident = _thread.get_ident

    def start(self) -> None:
        self.main = self.own_ident()
        self.lines: list[str] = []
        # Each thread's CPU time at its last sample, and when it was last seen to have worked.
        self.counted = {os.getpid(): time.thread_time()}
        self.seen = self.counted.copy()
        # The thread inherits the mask, and so never takes a signal that is the program's.
        mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        with contextlib.suppress(RuntimeError):
            self.start_thread(self.run, ())
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)

    def run(self) -> None:
        written = time.process_time()
        # From Python 3.12 on, cProfile would see this thread too.
        monitoring = getattr(sys, "monitoring", None)
        with contextlib.suppress(Exception):
            with open("/proc/thread-self/comm", "wb", 0) as name:
                name.write(b"oarlock-stacks")
            is_idle = False
            while not (monitoring and monitoring.get_tool(monitoring.PROFILER_ID)):
                before, pause = time.process_time(), 0.1 if is_idle else 0.04
                due = time.monotonic() + pause + sys.getswitchinterval()
                self.sleep(pause)
                late = time.monotonic() - due
                is_idle = time.process_time() - before < 0.001
                if not is_idle:
                    self.sample(late)
                if is_idle or time.process_time() - written > 0.25:
                    written = time.process_time()
                    self.write()
        self.hurry_switches(False)

    def hurry_switches(self, is_hurried: bool) -> None:
        choices = self.usual_switch_seconds, self.SWITCH_SECONDS
        if abs(sys.getswitchinterval() - choices[not is_hurried]) < 2e-6:
            sys.setswitchinterval(choices[is_hurried])

    def sample(self, late: float) -> None:
        """`late` is how much longer than the switch interval it has waited for the lock."""
        frames = sys._current_frames()
        threads = getattr(sys.modules.get("threading"), "_active", {}).copy()
        numbers = {ident: getattr(each, "native_id", None) for ident, each in threads.items()}
        numbers[self.main] = os.getpid()
        found = []
        for ident, number in numbers.items():
            if number and ident in frames:
                seconds = _cpu_seconds(number)
                if seconds > self.seen.get(number, 0) + 0.001:
                    self.seen[number] = seconds
                    found.append((number, seconds, _stack_of(frames[ident])))
        # They would keep the program's variables alive.
        del frames, threads
        is_alone = len(found) < 2
        # In a long call that keeps the lock, this thread would wake at every interval.
        self.hurry_switches(is_alone and late < 0.02)
        # One that had the lock was running. Any other is asleep there unless it goes on now, and
        # its time then goes to its next sample.
        had_lock = is_alone and late >= 0
        if found and not had_lock:
            self.sleep(0.0003)
        for number, seconds, stack in found:
            spent = seconds - self.counted.get(number, 0)
            # One that only ever works for moments is never seen running.
            if had_lock or spent > 0.5 or _cpu_seconds(number) > seconds:
                self.lines.append(str(int(spent * 1e6)) + stack)
                self.counted[number] = seconds

    def write(self) -> None:
        lines, self.lines = self.lines, []
        if lines:
            path = self.folder + "/stacks-python-" + str(os.getpid())
            with contextlib.suppress(OSError), open(path, "ab", 0) as file:
                file.write("".join(lines).encode(errors="replace"))


def _cpu_seconds(thread: int) -> float:
    """By Linux's number for its clock, which unlike pthread's is safe once it has ended."""
    try:
        return time.clock_gettime(~thread << 3 | 6)
    except OSError:
        return 0


def _stack_of(frame: "FrameType | None") -> str:
    fields = [""]
    while frame and len(fields) < 600:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        fields += name or "?", code.co_filename or "?", str(frame.f_lineno or code.co_firstlineno)
        frame = frame.f_back
    return "\x1f".join(fields).replace("\n", " ") + "\n"


def _sample_stacks(folder: str) -> None:
    sampler = _Sampler(folder)
    sampler.start()
    os.register_at_fork(after_in_child=sampler.start)
    atexit.register(sampler.write)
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
    _sample_stacks(os.environ["OARLOCK_PROFILE_FOLDER"])
_load_the_sites_own()
