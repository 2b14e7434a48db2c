"""R's own check of the package, which runs r/tests, and the package beside the other fronts."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytestmark = [pytest.mark.cluster, pytest.mark.ci]
ROOT = Path(__file__).parents[2]


@pytest.fixture
def r(oarlock):
    """Runs a command that finds the package that install_r_package has built."""
    build = oarlock.program.parents[1]
    variables = {"R_LIBS": f"{build}/r/library", "OARLOCK_BUILD": str(build)}

    def run(*words, **more):
        options = {"cwd": oarlock.folder, "env": oarlock.env | variables | more}
        result = subprocess.run(words, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_the_tarball_passes_its_check_and_its_tests(r, oarlock, folder):
    r("R", "CMD", "build", ROOT / "r")
    [tarball] = folder.glob("oarlock_*.tar.gz")
    assert tarball.name == f"oarlock_{oarlock.run('--version').stdout.split()[-1]}.tar.gz"
    # Otherwise the check asks CRAN about other packages.
    (folder / "src/contrib").mkdir(parents=True)
    (folder / "src/contrib/PACKAGES").touch()
    (folder / "profile.R").write_text(f'options(repos = c(CRAN = "file://{folder}"))\n')
    flags = ["--no-manual", "--run-donttest"]
    settings = {"R_PROFILE_USER": str(folder / "profile.R"), "_R_CHECK_TESTS_NLINES_": "0"}
    said = r("R", "CMD", "check", *flags, tarball, **settings)
    assert not re.search("ERROR|WARNING|global function|global variable", said), said
    results = (folder / "oarlock.Rcheck/tests/testthat.Rout").read_text()
    assert re.search(r"FAIL 0 \| WARN 0 \| SKIP 0 \| PASS \d{3}", results), results


def test_r_reads_what_numpy_writes_and_writes_what_it_reads(r, folder):
    values = np.arange(24).reshape(2, 3, 4)
    types = ["?", "i1", "u1", ">i2", "u2", "i4", "u4", ">i8", "u8", "f2", "f4", ">f8", "c8", "c16"]
    for number, name in enumerate(types):
        np.save(folder / f"{number}.npy", values.astype(name, order="CF"[number % 2]))
    code = "for (p in list.files(pattern = 'npy$')) write_npy(big_array(p) + 0, paste0('r', p))"
    r("Rscript", "-e", "library(oarlock)", "-e", code)
    for number, name in enumerate(types):
        assert np.array_equal(np.load(folder / f"r{number}.npy"), values.astype(name)), name


def test_the_guide_runs(r, folder):
    guide = (ROOT / "docs/r.md").read_text()
    (folder / "examples").symlink_to(ROOT / "examples")
    for name, code in re.findall(r"```cpp\n// (\S+)\n(.*?)```", guide, re.DOTALL):
        (folder / name).write_text(code)
    scripts = re.findall(r"```r\n(.*?)```", guide, re.DOTALL)
    # The same steps, on a hundredth of the rows.
    (folder / "guide.R").write_text("\n".join(scripts).replace("2e6", "2e4"))
    said = r("Rscript", "guide.R")
    assert said.count("[1] TRUE") == 2 and "libc6" in said
