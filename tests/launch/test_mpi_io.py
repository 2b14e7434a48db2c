"""The library that guards MPI-IO where hosts share no folder, on MPICH ranks that act as hosts."""

import subprocess

import pytest

PROGRAM = """
#include <mpi.h>
#include <stdio.h>
int main(int count, char** words) {
  MPI_File input, file;
  char letter = 0;
  MPI_Init(&count, &words);
  MPI_File_open(MPI_COMM_WORLD, "own/letters", MPI_MODE_RDONLY, MPI_INFO_NULL, &input);
  if (words[2][0] == 'c') MPI_File_close(&input);
  MPI_File_open(MPI_COMM_WORLD, words[1], MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  READ(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  printf("%c\\n", letter);
  MPI_File_close(&file);
  MPI_Finalize();
}
"""


@pytest.mark.parametrize("call", ["MPI_File_read_ordered", "MPI_File_read_ordered_c"])
def test_a_shared_pointer_is_refused_in_an_input_and_only_there(oarlock, folder, call):
    for name in "own", "shared":
        (folder / name).mkdir()
        (folder / name / "letters").write_text("ab")
    (folder / "read.c").write_text(PROGRAM)
    subprocess.run(
        ["mpicc.mpich", f"-DREAD={call}", "read.c", "-o", "read"], cwd=folder, check=True
    )
    variables = [
        f"LD_PRELOAD={oarlock.program.parents[1]}/lib/oarlock/mpi-io.so",
        f"OARLOCK_HOST_FOLDER={folder.resolve()}/own",
        "MPIR_CVAR_NOLOCAL=1",
    ]

    def read(*words):
        command = ["mpiexec.mpich", "-hosts", "127.0.0.1", "-launcher", "fork", "-n", "2", "env"]
        command += [*variables, "./read", *words]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)

    refused = read("own/letters", "open")
    assert refused.returncode != 0 and "cannot share a pointer" in refused.stderr
    for state in "open", "closed":
        assert sorted(read("shared/letters", state).stdout.split()) == ["a", "b"]
