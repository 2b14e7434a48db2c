"""Each release's folder holds clients of its public surface, and the flags that it had."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FIXTURES = HERE.parent / "fixtures"


def releases_with(name):
    releases = sorted(path.parent for path in HERE.glob(f"[0-9]*/{name}"))
    return pytest.mark.parametrize("release", releases, ids=lambda at: at.name)


def output_of(oarlock, *command):
    variables = {
        # A client's python3 must be the one whose modules PYTHONPATH names.
        "PATH": f"{oarlock.program.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    result = subprocess.run(
        command, cwd=oarlock.folder, env=oarlock.env | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.splitlines()


@releases_with("client.cpp")
def test_the_cpp_client_builds_and_passes(oarlock, installation, release):
    output_of(oarlock, "cmake", "-S", release, "-B", "b", f"-DCMAKE_PREFIX_PATH={installation}")
    output_of(oarlock, "cmake", "--build", "b")
    lines = output_of(oarlock, "oarlock", "run", "-n", "2", "--", "b/client")
    assert sorted(lines) == ["rank 0 passed", "rank 1 passed"]


@releases_with("client.py")
def test_the_python_client_passes(oarlock, release):
    assert output_of(oarlock, sys.executable, release / "client.py", FIXTURES) == ["passed"]


@releases_with("client.sh")
def test_the_shell_client_passes(oarlock, release):
    assert output_of(oarlock, "bash", "-x", release / "client.sh", FIXTURES)[-1] == "passed"


@pytest.mark.cluster
@pytest.mark.ci
@releases_with("client.R")
def test_the_r_client_passes(oarlock, release):
    oarlock.env["R_LIBS"] = str(oarlock.program.parents[1] / "r/library")
    assert output_of(oarlock, "Rscript", release / "client.R") == ["passed"]


@releases_with("flags.txt")
def test_every_flag_is_still_there(oarlock, release):
    for line in (release / "flags.txt").read_text().splitlines():
        command, flags = line.split(": ")
        known = output_of(oarlock, "oarlock", "completion", "bash", "--line", f"{command} -")
        assert set(flags.split()) <= set(known), command
