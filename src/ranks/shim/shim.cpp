// The only code that sees mpi.h, compiled once per flavour.
//
// Every transfer is non-blocking and waited for here, since the MPIs' own waits spin: with more
// ranks than free cores, each collective would then cost whole time slices.
#include <mpi.h>
#include <sched.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "interface.hpp"

namespace {

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test ends a request.
/// Calls `begin(&request)` and waits for the transfer of about `bytes` that it starts.
template <class Begin>
int complete(long bytes, const Begin& begin, MPI_Status* outcome = MPI_STATUS_IGNORE) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  MPI_Request request = MPI_REQUEST_NULL;
  if (const int status = begin(&request)) return status;

  // A large transfer advances only while it is polled. A small one that takes long is waiting for
  // a busy rank, and sleeping leaves that rank the core and the CPU quota.
  const bool may_sleep = bytes <= 4096;
  const auto drowsy = Clock::now() + 2ms;
  while (true) {
    int done = 0;
    const int status = MPI_Test(&request, &done, outcome);
    if (status != MPI_SUCCESS || done != 0) return status;
    if (may_sleep && Clock::now() > drowsy) {
      std::this_thread::sleep_for(50us);
    } else {
      sched_yield();
    }
  }
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

MPI_Datatype type_of(OarlockElement element) {
  if (element == OarlockElement::real_64) return MPI_DOUBLE;
  return element == OarlockElement::signed_64 ? MPI_INT64_T : MPI_UINT64_T;
}

MPI_Op operation_of(OarlockReduction reduction) {
  if (reduction == OarlockReduction::sum) return MPI_SUM;
  return reduction == OarlockReduction::min ? MPI_MIN : MPI_MAX;
}

int start(int* rank, int* size, int* ranks_on_host) {
  int provided = 0;
  if (const int status = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided)) {
    return status;
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
  MPI_Comm host = MPI_COMM_NULL;
  if (const int status =
          MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host)) {
    return status;
  }
  MPI_Comm_size(host, ranks_on_host);
  return MPI_Comm_free(&host);
}

int finish([[maybe_unused]] bool spans_hosts) {
  // Ranks that end early wait here rather than in MPI_Finalize, which may spin.
  const int status =
      complete(0, [](MPI_Request* request) { return MPI_Ibarrier(MPI_COMM_WORLD, request); });
#ifdef MPICH_VERSION
  // Over TCP, MPICH 4.0 hangs if one rank starts to finalise while another is still in a call.
  if (spans_hosts) std::this_thread::sleep_for(std::chrono::milliseconds(250));
#endif
  return status != MPI_SUCCESS ? status : MPI_Finalize();
}

void describe(int status, char* text, int capacity) {
  char meaning[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, meaning, &length);
  std::snprintf(text, static_cast<std::size_t>(capacity), "%s", meaning);
}

int all_reduce(void* values, int count, OarlockElement element, OarlockReduction reduction) {
  return complete(8L * count, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values, count, type_of(element), operation_of(reduction),
                          MPI_COMM_WORLD, request);
  });
}

int reduce(void* values, int count, OarlockElement element, OarlockReduction reduction) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return complete(8L * count, [&](MPI_Request* request) {
    return MPI_Ireduce(rank == 0 ? MPI_IN_PLACE : values, rank == 0 ? values : nullptr, count,
                       type_of(element), operation_of(reduction), 0, MPI_COMM_WORLD, request);
  });
}

int all_gather(void* bytes, const int* counts, const int* offsets) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return complete(offsets[size - 1] + counts[size - 1], [&](MPI_Request* request) {
    return MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, bytes, counts, offsets, MPI_BYTE,
                           MPI_COMM_WORLD, request);
  });
}

int broadcast(void* bytes, int count, int root) {
  return complete(count, [&](MPI_Request* request) {
    return MPI_Ibcast(bytes, count, MPI_BYTE, root, MPI_COMM_WORLD, request);
  });
}

int send(const void* bytes, int count, int to) {
  return complete(count, [&](MPI_Request* request) {
    return MPI_Isend(bytes, count, MPI_BYTE, to, 0, MPI_COMM_WORLD, request);
  });
}

int receive(void* bytes, int count, int from, int* received) {
  const auto begin = [&](MPI_Request* request) {
    return MPI_Irecv(bytes, count, MPI_BYTE, from, 0, MPI_COMM_WORLD, request);
  };
  MPI_Status outcome{};
  const int status = complete(count, begin, &outcome);
  return status != MPI_SUCCESS ? status : MPI_Get_count(&outcome, MPI_BYTE, received);
}

}  // namespace

const OarlockShim* oarlock_mpi_shim() {
  static constexpr OarlockShim shim{OARLOCK_SHIM_BUILD_ID,
                                    start,
                                    finish,
                                    describe,
                                    all_reduce,
                                    reduce,
                                    all_gather,
                                    broadcast,
                                    send,
                                    receive};
  return &shim;
}
