// Prints the seconds that one operation takes between two ranks: `latency ping-pong|allreduce
// BYTES`. With no arguments it only starts and ends.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void operate(int is_ping_pong, int rank, char* buffer, int bytes) {
  if (!is_ping_pong) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how MPICH defines MPI_IN_PLACE.
    MPI_Allreduce(MPI_IN_PLACE, buffer, bytes / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return;
  }
  for (int sender = 0; sender < 2; ++sender) {
    if (rank == sender) {
      MPI_Send(buffer, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(buffer, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc == 3) {
    const int bytes = atoi(argv[2]);
    const int rounds = bytes < 4096 ? 4000000 : 20000;
    char* buffer = calloc((size_t)bytes, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int round = 0; round < rounds; ++round) {
      operate(argv[1][0] == 'p', rank, buffer, bytes);
    }
    if (rank == 0) printf("%.9g\n", (MPI_Wtime() - start) / rounds);
    free(buffer);
  }
  MPI_Finalize();
  return 0;
}
