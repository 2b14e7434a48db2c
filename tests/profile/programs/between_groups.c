// Two ranks, each a group of its own, with a message and a broadcast between the groups.
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm between;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &between);
  char bytes[100] = {0};
  if (rank == 0) MPI_Send(bytes, 30, MPI_CHAR, 0, 0, between);
  if (rank == 1) MPI_Recv(bytes, 30, MPI_CHAR, 0, 0, between, MPI_STATUS_IGNORE);
  MPI_Bcast(bytes, 100, MPI_CHAR, rank == 0 ? MPI_ROOT : 0, between);
  return MPI_Finalize();
}
