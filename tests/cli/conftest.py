"""Fixtures that run the built program as a user would."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Oarlock:
    """Runs the program in a folder of its own, with a cache folder of its own."""

    def __init__(self, folder):
        self.program = Path(os.environ.get("OARLOCK_PROGRAM", ROOT / "build/release/bin/oarlock"))
        self.folder = folder
        self.env = {**os.environ, "OARLOCK_CACHE": str(folder / "cache")}

    def command(self, *args):
        return [str(self.program), *map(str, args)]

    def run(self, *args, code=0, env=None, prefix=(), **options):
        """Returns the finished process, whose exit code must be `code`."""
        result = subprocess.run(
            [*prefix, *self.command(*args)],
            cwd=self.folder,
            env={**self.env, **(env or {})},
            capture_output=True,
            text=True,
            timeout=240,
            **options,
        )
        assert result.returncode == code, result.stderr
        return result

    def start(self, *args, env=None):
        return subprocess.Popen(
            self.command(*args),
            cwd=self.folder,
            env={**self.env, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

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
    return Oarlock(folder)


@pytest.fixture
def shared_data():
    path = ROOT.parent / "shared/data"
    if not path.is_dir():
        pytest.skip("the public samples in ../shared/data are absent")
    return path
