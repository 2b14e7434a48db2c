// Prints the seconds that a ping-pong of 8 bytes, one of 1 MiB and an allreduce of 1 MiB take
// between two ranks. With no argument it only starts and ends.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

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

static int ascending(const void* one, const void* other) {
  const double difference = *(const double*)one - *(const double*)other;
  return (difference > 0) - (difference < 0);
}

// The median of many short batches, which leaves out those that another process interrupted.
static void measure(int is_ping_pong, int rank, int bytes) {
  enum { batches = 301 };
  double seconds[batches];
  const int rounds = bytes < 4096 ? 4000 : 10;
  char* buffer = calloc((size_t)bytes, 1);
  for (int batch = 0; batch < batches; ++batch) {
    const double start = MPI_Wtime();
    for (int round = 0; round < rounds; ++round) {
      operate(is_ping_pong, rank, buffer, bytes);
    }
    seconds[batch] = (MPI_Wtime() - start) / rounds;
  }
  qsort(seconds, batches, sizeof(double), ascending);
  if (rank == 0) printf("%.9g\n", seconds[batches / 2]);
  free(buffer);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc > 1) {
    measure(1, rank, 8);
    measure(1, rank, 1 << 20);
    measure(0, rank, 1 << 20);
  }
  MPI_Finalize();
  return 0;
}
