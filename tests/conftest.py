"""Fixtures for tests that start MPI ranks."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("OARLOCK_PROGRAM", ROOT / "build/release/bin/oarlock"))
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"],
    "mpich": ["mpiexec.mpich", "-hosts", "127.0.0.1", "-launcher", "fork", "-iface", "lo"],
}


class Mpi:
    """Runs tests/ranks/rank_program.cpp with one MPI."""

    def __init__(self, flavour):
        self.flavour = flavour
        self.launcher = LAUNCHERS[flavour]
        self.program = PROGRAM.with_name("rank_program")
        self.shim = PROGRAM.parents[1] / f"lib/oarlock/mpi-{flavour}.so"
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
    if not shutil.which(found.launcher[0]) or not found.shim.exists():
        pytest.skip(f"{found.flavour} or its shim is absent")
    return found
