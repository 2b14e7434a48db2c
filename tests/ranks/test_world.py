"""Collectives on both real MPIs. Each rank checks its results against a serial computation."""

import re
import shutil

import pytest


def greetings(ranks):
    return [f"{rank} of {ranks}, {ranks} here" for rank in range(ranks)]


def copy_program(mpi, prefix):
    """Lays the program out under `prefix` as an installation does, and returns its shim's place."""
    (prefix / "bin").mkdir()
    (prefix / "lib/oarlock").mkdir(parents=True)
    shutil.copy(mpi.program.with_name("oarlock-task"), prefix / "bin")
    mpi.program = shutil.copy(mpi.program, prefix / "bin")
    return prefix / "lib/oarlock" / mpi.shim.name


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 7])
def test_collectives_match_serial_results(mpi, ranks):
    assert sorted(mpi.run("-n", ranks, "collectives").stdout.splitlines()) == greetings(ranks)


def test_ranks_join_under_the_users_own_launcher(mpi):
    result = mpi.run("collectives", prefix=[*mpi.launcher, "-n", "3"], env={"OARLOCK_MPI": ""})
    assert sorted(result.stdout.splitlines()) == greetings(3)


def test_transfers_exceed_32_bit_counts(mpi):
    assert mpi.run("-n", 2, "huge").stderr == ""


def test_a_rank_leaves_room_in_the_fixed_overhead(mpi):
    peak_kib = int(mpi.run("-n", 4, "measure").stdout.split()[0])
    assert peak_kib < 22 * 1024


def test_the_wrong_flavour_is_an_error_and_never_copies_of_rank_zero(mpi):
    other = {"openmpi": "mpich", "mpich": "openmpi"}[mpi.flavour]
    launcher = [*mpi.launcher, "-n", "2"]
    result = mpi.run("collectives", prefix=launcher, env={"OARLOCK_MPI": other}, code=None)
    assert result.returncode != 0
    assert " here" not in result.stdout
    assert f"the launcher started 2 ranks, but {other} sees 1" in result.stderr


def test_srun_without_mpi_wiring_is_an_error(mpi):
    step = {"OARLOCK_MPI": "", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}
    assert "--mpi=pmix" in mpi.run("collectives", env=step, code=1).stderr


def test_a_moved_installation_finds_its_shim(mpi, tmp_path):
    shutil.copy(mpi.shim, copy_program(mpi, tmp_path))
    assert sorted(mpi.run("-n", 2, "collectives").stdout.splitlines()) == greetings(2)


def test_a_missing_shim_says_what_to_install(mpi, tmp_path):
    copy_program(mpi, tmp_path)
    assert f"lib{mpi.flavour}-dev" in mpi.run("-n", 2, "collectives", code=1).stderr


def test_a_shim_from_another_build_is_refused(mpi, tmp_path):
    altered, count = re.subn(rb"(?<=\d-)[0-9a-f]{16}\0", b"x" * 16 + b"\0", mpi.shim.read_bytes())
    assert count == 1
    copy_program(mpi, tmp_path).write_bytes(altered)
    assert "x" * 16 + ", but the program" in mpi.run("-n", 2, "collectives", code=1).stderr
