"""The wheel, the archive and the git URL, as test_packages in scripts/package.sh installs them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import networkx
import pytest
from jobs import spark_variables

pytestmark = pytest.mark.package
ROOT = Path(__file__).parents[2]
PORTABLE = ROOT / "build/tools/portable"
OLD_LIBRARIES = PORTABLE / "x86_64-conda-linux-gnu/sysroot/lib64"
MAIN_JOB = ["graph", "pagerank", "depends.tsv.gz", "--memory", "64M"]


@pytest.fixture
def installed(folder):
    shutil.copy(ROOT / "examples/debian-depends.tsv.gz", folder / "depends.tsv.gz")
    return Path(os.environ["OARLOCK_PACKAGES"])


def prefix_of(installed, kind):
    return next((installed / kind).glob("lib/python3*/site-packages/oarlock"), installed / kind)


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("kind", ["wheel", "git", "archive"])
def test_the_main_job_runs_on_either_mpi(oarlock, installed, kind, mpi):
    oarlock.program = installed / kind / "bin/oarlock"
    report = oarlock.json(*MAIN_JOB, "-n", 2, "--mpi", mpi.flavour)
    assert (report["ranks"], report["top"][0]["id"]) == (2, "libc6")


@pytest.mark.parametrize("kind", ["wheel", "git", "archive"])
def test_scotch_and_the_yaml_reader_come_along(oarlock, installed, kind):
    oarlock.program = installed / kind / "bin/oarlock"
    words = ["place", ROOT / "examples/fabrics/sites.yaml", "--traffic", "permutation:1MB"]
    report = oarlock.json("fabric", *words)
    assert report["placed"]["uplink_bytes"] < report["given"]["uplink_bytes"]


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_python_and_the_import_of_parquet_need_nothing_on_the_path(oarlock, installed, kind):
    oarlock.env["PATH"] = "/nowhere"
    code = """if True:
        import oarlock, pyarrow, pyarrow.parquet
        pyarrow.parquet.write_table(pyarrow.table({"u": [1, 3], "v": [2, 4]}), "e.parquet")
        print(oarlock.__file__, *oarlock.Graph("e.parquet", undirected=True).cc())
    """
    said = output_of(
        installed / kind / "bin/python", "-c", code, cwd=oarlock.folder, env=oarlock.env
    )
    assert said.split() == [f"{prefix_of(installed, kind)}/__init__.py", "1", "1", "3", "3"]
    oarlock.program = installed / kind / "bin/oarlock"
    assert oarlock.json("graph", "cc", "e.parquet")["components"] == 2


def test_the_wheel_has_the_jar_and_the_gpu_plugin(oarlock, installed):
    oarlock.program = installed / "wheel/bin/oarlock"
    oarlock.env |= spark_variables(3, oarlock.folder)
    assert oarlock.json(*MAIN_JOB, "-n", 2, "--on", "local[2]")["top"][0]["id"] == "libc6"
    output_of(
        sys.executable,
        "-c",
        "import ctypes, sys; ctypes.CDLL(sys.argv[1])",
        prefix_of(installed, "wheel") / "lib/oarlock/cuda.so",
    )


def test_the_wheel_runs_on_glibc_2_28(oarlock, installed):
    """With that release's own loader and libraries, and none of this host's."""
    prefix = prefix_of(installed, "wheel")
    runtime = oarlock.folder / "runtime"
    runtime.mkdir()
    for name in ["libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"]:
        (runtime / name).symlink_to(PORTABLE / "lib" / name)
    loader = [OLD_LIBRARIES / "ld-2.28.so", "--inhibit-cache", "--library-path"]
    loader.append(f"{OLD_LIBRARIES}:{runtime}")
    oarlock.program = prefix / "bin/oarlock"
    assert json.loads(oarlock.run(*MAIN_JOB, "--json", prefix=loader).stdout)["edges"] == 283_026
    code = """if True:
        import os, oarlock
        x = oarlock.Array("x.npy", "w+", dtype="i4", shape=3)
        x[1:] = 7
        print(os.confstr("CS_GNU_LIBC_VERSION"), x[:], oarlock.Graph(([1], [2])).bfs())
    """
    variables = oarlock.env | {"PYTHONPATH": str(prefix.parent)}
    said = output_of(
        *loader, PORTABLE / "bin/python3", "-c", code, cwd=oarlock.folder, env=variables
    )
    assert said == "glibc 2.28 [0 7 7] [0. 1.]\n"


def test_the_wheels_own_libraries_give_the_same_answers(installed):
    packages = prefix_of(installed, "wheel").parent
    names = "graph", "kmeans_function", "manual", "networkx", "open_graph", "pyg"
    words = ["-m", "not long", *(f"tests/python/test_{name}.py" for name in names)]
    output_of(sys.executable, "-m", "pytest", "-o", f"pythonpath={packages}", *words, cwd=ROOT)


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_networkx_finds_the_backend(oarlock, installed, kind):
    (oarlock.folder / "networkx").symlink_to(Path(networkx.__file__).parent)
    code = "import networkx as nx; print(nx.triangles(nx.complete_graph(4), 0, backend='oarlock'))"
    python = installed / kind / "bin/python"
    assert output_of(python, "-c", code, cwd=oarlock.folder, env=oarlock.env) == "3\n"


@pytest.mark.parametrize("kind", ["wheel", "archive"])
def test_a_cpp_project_finds_the_library(installed, folder, kind):
    search = f"-DCMAKE_PREFIX_PATH={prefix_of(installed, kind)}"
    output_of("cmake", "-S", ROOT / "examples", "-B", folder, "-GNinja", search)
    output_of("ninja", "-C", folder, "reduce")
    assert "837799 takes 524 steps" in output_of(folder / "reduce")
    assert "oarlock.libs/libtbb-" in output_of("ldd", folder / "reduce")


def test_a_build_names_every_missing_package(folder):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("TBB", "fmt")]
    result = subprocess.run(["cmake", "-S", ROOT, "-B", folder, *hidden], capture_output=True)
    assert result.returncode != 0 and b"apt-get install libfmt-dev libtbb-dev\n" in result.stderr


def test_the_r_package_runs_without_the_checkout(oarlock, installed):
    code = """
        library(oarlock, lib.loc = commandArgs(TRUE))
        ranks <- pagerank(graph("depends.tsv.gz"))
        cat(ranks$id[which.max(ranks$pagerank)])
    """
    (oarlock.folder / "main.R").write_text(code)
    said = output_of("Rscript", "main.R", installed / "r", cwd=oarlock.folder, env=oarlock.env)
    assert said == "libc6"
