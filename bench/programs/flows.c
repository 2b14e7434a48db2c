// `flows FROM TO BYTES ...` starts all those messages at once, and `flows BYTES` an allreduce. It
// prints the seconds until the end: the median of seven rounds, after one that makes the
// connections.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { most_flows = 64, most_bytes = 8 << 20, rounds = 8 };

static int by_value(const void* one, const void* other) {
  return (*(const double*)one > *(const double*)other) -
         (*(const double*)one < *(const double*)other);
}

int main(int argc, char** argv) {
  static char buffers[most_flows][most_bytes];
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double seconds[rounds];
  for (int round = 0; round < rounds; ++round) {
    MPI_Request requests[most_flows];
    int count = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    if (argc == 2) {
      const int values = (int)(strtol(argv[1], NULL, 10) / (long)sizeof(int));
      MPI_Allreduce(buffers[0], buffers[1], values, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    for (int at = 1; at + 2 < argc && count < most_flows; at += 3) {
      const int from = (int)strtol(argv[at], NULL, 10);
      const int to = (int)strtol(argv[at + 1], NULL, 10);
      const int bytes = (int)strtol(argv[at + 2], NULL, 10);
      if (rank == from)
        MPI_Isend(buffers[count], bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD, &requests[count]);
      if (rank == to)
        MPI_Irecv(buffers[count], bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[count]);
      count += rank == from || rank == to;
    }
    for (int at = 0; at < count; ++at)
      MPI_Wait(&requests[at], MPI_STATUS_IGNORE);
    seconds[round] = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds[round], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  qsort(seconds + 1, rounds - 1, sizeof(double), by_value);
  if (rank == 0) printf("%f\n", seconds[rounds / 2]);
  return MPI_Finalize();
}
