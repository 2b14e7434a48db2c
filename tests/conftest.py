"""Fixtures that run the built programs as a user would."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("OARLOCK_PROGRAM", ROOT / "build/release/bin/oarlock"))
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"],
    "mpich": ["mpiexec.mpich", "-hosts", "127.0.0.1", "-launcher", "fork", "-iface", "lo"],
}


# Spark's JVMs live for seconds here, and would spend half of them in the optimising compiler.
QUICK_JVM = "-XX:TieredStopAtLevel=1"
JVM_SETTINGS = [
    "driver.defaultJavaOptions",
    "executor.defaultJavaOptions",
    "yarn.am.extraJavaOptions",
]
os.environ["SPARK_DAEMON_JAVA_OPTS"] = QUICK_JVM
os.environ["SPARK_SUBMIT_OPTS"] = " ".join(
    [QUICK_JVM, *(f"-Dspark.{name}={QUICK_JVM}" for name in JVM_SETTINGS)]
)


class Mpi:
    """Runs tests/ranks/rank_program.cpp with one MPI."""

    def __init__(self, flavour):
        self.flavour = flavour
        self.launcher = LAUNCHERS[flavour]
        self.program = PROGRAM.with_name("rank_program")
        self.env = {**os.environ, "OARLOCK_MPI": flavour}

    def command(self, *args):
        return [str(self.program), *map(str, args)]

    def run(self, *args, code=0, env=None, prefix=()):
        """Returns the finished process, whose exit code must be `code` unless that is None."""
        result = subprocess.run(
            [*prefix, *self.command(*args)],
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            timeout=240,
        )
        assert code is None or result.returncode == code, result.stderr
        return result


@pytest.fixture(params=LAUNCHERS)
def mpi(request):
    found = Mpi(request.param)
    shim = PROGRAM.parents[1] / f"src/CMakeFiles/oarlock_shim_{found.flavour}.dir"
    if not shutil.which(found.launcher[0]) or not shim.exists():
        pytest.skip(f"{found.flavour} or its shim is absent")
    return found


class Oarlock:
    """Runs the program in a folder of its own, with a cache folder of its own."""

    def __init__(self, folder):
        self.program = PROGRAM
        self.folder = folder
        self.started = []
        self.env = {
            **os.environ,
            "OARLOCK_CACHE": str(folder / "cache"),
            "OARLOCK_STATE": str(folder / "state"),
        }

    def use_lanes(self):
        """Changes to a copy of the program whose GPU plugin is tests/gpu/harness."""
        build, copy = self.program.parents[1], self.folder / "installation"
        shutil.copytree(build / "lib", copy / "lib")
        (copy / "bin").mkdir()
        for name in ["oarlock", "oarlock-task"]:
            shutil.copy(build / "bin" / name, copy / "bin")
        shutil.copy(build / "tests/gpu/liblane_plugin.so", copy / "lib/oarlock/cuda.so")
        self.program = copy / "bin/oarlock"

    def command(self, *args):
        return [str(self.program), *map(str, args)]

    def run(self, *args, code=0, env=None, prefix=(), **options):
        """Returns the finished process, whose exit code must be `code` unless that is None."""
        result = subprocess.run(
            [*prefix, *self.command(*args)],
            cwd=self.folder,
            env={**self.env, **(env or {})},
            capture_output=True,
            text=True,
            timeout=240,
            **options,
        )
        assert code is None or result.returncode == code, result.stderr
        return result

    def start(self, *args, env=None, stdin=subprocess.DEVNULL):
        process = subprocess.Popen(
            self.command(*args),
            cwd=self.folder,
            env={**self.env, **(env or {})},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # Under nohup, the tests inherit a hang-up that is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        )
        self.started.append(process)
        return process

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def values(self, *args, **options):
        """Runs a graph algorithm and returns its --output as a dict of strings."""
        self.run(*args, "--output", "values.tsv", **options)
        lines = (self.folder / "values.tsv").read_text().split("\n")[:-1]
        values = dict(line.split("\t") for line in lines)
        assert len(values) == len(lines)
        return values


@pytest.fixture
def folder():
    """An empty folder on a real disk; /tmp is often in memory."""
    path = Path(tempfile.mkdtemp(prefix="oarlock-test-", dir="/var/tmp"))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def oarlock(folder):
    program = Oarlock(folder)
    yield program
    for process in program.started:
        process.kill()
        process.wait()


def cmake(*words):
    result = subprocess.run(["cmake", *words], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """The prefix of the library, which has been installed and then moved."""
    folder = tmp_path_factory.mktemp("installation")
    cmake("--install", PROGRAM.parents[1], "--component", "library", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="session")
def examples(installation, tmp_path_factory):
    """The folder of the programs of examples/*.cpp, built through find_package(oarlock)."""
    folder = tmp_path_factory.mktemp("examples")
    cmake("-S", ROOT / "examples", "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={installation}")
    cmake("--build", folder, "--parallel", str(len(os.sched_getaffinity(0))))
    return folder


def child_cgroup(controller, version_1_limit, version_2_limit):
    """Yields the limit's file in a new child of this process's cgroup. It has a child, `inner`."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(f"/sys/fs/cgroup/{controllers}/{path}/oarlock-test-{os.getpid()}")
        limit = group / (version_1_limit if controllers else version_2_limit)
        try:
            group.mkdir()
        except OSError:
            continue
        try:
            if limit.exists():
                (group / "inner").mkdir()
                yield limit
                (group / "inner").rmdir()
                return
        finally:
            group.rmdir()
    pytest.skip(f"cannot create a {controller} cgroup")


@pytest.fixture
def memory_group():
    yield from child_cgroup("memory", "memory.limit_in_bytes", "memory.max")


@pytest.fixture
def cpu_group():
    yield from child_cgroup("cpu", "cpu.cfs_quota_us", "cpu.max")


@pytest.fixture
def shared_data():
    path = ROOT.parent / "shared/data"
    if not path.is_dir():
        pytest.skip("the public samples in ../shared/data are absent")
    return path


@pytest.fixture
def small_disk(folder):
    """A command prefix under which the folder `small` is a file system of 22 MiB."""
    (folder / "small").mkdir()
    mount = 'mount -t tmpfs -o size=22m none small && exec "$@"'
    prefix = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], cwd=folder).returncode:
        pytest.skip("mounting a small file system needs user namespaces")
    return prefix
