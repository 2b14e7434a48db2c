// The MPI calls that the shim measures.
#pragma once

#include <array>
#include <cstddef>

/// Applies `EACH` to a call's name, its number of arguments, its kind, and what CallTally does with
/// those arguments, `a0` and on, once it has succeeded. A poll's gives whether it found something.
// clang-format off
#define OARLOCK_MEASURED_CALLS(EACH)                                                               \
  EACH(Init, 2, start, join())                                                                     \
  EACH(Init_thread, 4, start, join())                                                              \
  EACH(Finalize, 0, end, pass())                                                                   \
  EACH(Send, 6, message, send(a1, a2, a3, a5))                                                     \
  EACH(Bsend, 6, message, send(a1, a2, a3, a5))                                                    \
  EACH(Rsend, 6, message, send(a1, a2, a3, a5))                                                    \
  EACH(Ssend, 6, message, send(a1, a2, a3, a5))                                                    \
  EACH(Isend, 7, message, send(a1, a2, a3, a5))                                                    \
  EACH(Ibsend, 7, message, send(a1, a2, a3, a5))                                                   \
  EACH(Irsend, 7, message, send(a1, a2, a3, a5))                                                   \
  EACH(Issend, 7, message, send(a1, a2, a3, a5))                                                   \
  EACH(Sendrecv, 12, message, send(a1, a2, a3, a10))                                               \
  EACH(Sendrecv_replace, 9, message, send(a1, a2, a3, a7))                                         \
  EACH(Send_init, 7, message, remember(*a6, a1, a2, a3, a5))                                       \
  EACH(Bsend_init, 7, message, remember(*a6, a1, a2, a3, a5))                                      \
  EACH(Rsend_init, 7, message, remember(*a6, a1, a2, a3, a5))                                      \
  EACH(Ssend_init, 7, message, remember(*a6, a1, a2, a3, a5))                                      \
  EACH(Start, 1, message, resend(1, a0))                                                           \
  EACH(Startall, 2, message, resend(a0, a1))                                                       \
  EACH(Request_free, 1, release, forget(a0))                                                       \
  EACH(Recv, 7, message, pass())                                                                   \
  EACH(Irecv, 7, message, pass())                                                                  \
  EACH(Mrecv, 5, message, pass())                                                                  \
  EACH(Probe, 4, message, pass())                                                                  \
  EACH(Mprobe, 5, message, pass())                                                                 \
  EACH(Wait, 2, message, pass())                                                                   \
  EACH(Waitall, 3, message, pass())                                                                \
  EACH(Waitany, 4, message, pass())                                                                \
  EACH(Waitsome, 5, message, pass())                                                               \
  EACH(Iprobe, 5, poll, found(a3))                                                                 \
  EACH(Improbe, 6, poll, found(a3))                                                                \
  EACH(Test, 3, poll, found(a1))                                                                   \
  EACH(Testall, 4, poll, found(a2))                                                                \
  EACH(Testany, 5, poll, found(a3))                                                                \
  EACH(Testsome, 5, poll, found(a2))                                                               \
  OARLOCK_COLLECTIVE(EACH, Barrier, Ibarrier, 1, 2, barrier(call, a0))                             \
  OARLOCK_COLLECTIVE(EACH, Bcast, Ibcast, 5, 6, whole(call, a1, a2, a3, a4))                       \
  OARLOCK_COLLECTIVE(EACH, Reduce, Ireduce, 7, 8, whole(call, a2, a3, a5, a6))                     \
  OARLOCK_COLLECTIVE(EACH, Allreduce, Iallreduce, 6, 7, whole(call, a2, a3, -1, a5))               \
  OARLOCK_COLLECTIVE(EACH, Scan, Iscan, 6, 7, whole(call, a2, a3, -1, a5))                         \
  OARLOCK_COLLECTIVE(EACH, Exscan, Iexscan, 6, 7, whole(call, a2, a3, -1, a5))                     \
  OARLOCK_COLLECTIVE(EACH, Allgather, Iallgather, 7, 8, parts(call, a4, a5, -1, a6))               \
  OARLOCK_COLLECTIVE(EACH, Alltoall, Ialltoall, 7, 8, parts(call, a4, a5, -1, a6))                 \
  OARLOCK_COLLECTIVE(EACH, Reduce_scatter_block, Ireduce_scatter_block, 6, 7,                      \
                     parts(call, a2, a3, -1, a5))                                                  \
  OARLOCK_COLLECTIVE(EACH, Gather, Igather, 8, 9, rooted(call, a4, a5, a1, a2, a6, a7))            \
  OARLOCK_COLLECTIVE(EACH, Scatter, Iscatter, 8, 9, rooted(call, a1, a2, a4, a5, a6, a7))          \
  OARLOCK_COLLECTIVE(EACH, Allgatherv, Iallgatherv, 8, 9, uneven(call, a4, a6, a7))                \
  OARLOCK_COLLECTIVE(EACH, Reduce_scatter, Ireduce_scatter, 6, 7, uneven(call, a2, a3, a5))        \
  OARLOCK_COLLECTIVE(EACH, Gatherv, Igatherv, 9, 10, to_root(call, a1, a2, a7, a8))                \
  OARLOCK_COLLECTIVE(EACH, Scatterv, Iscatterv, 9, 10, to_each(call, a1, &a3, 0, a7, a8))          \
  OARLOCK_COLLECTIVE(EACH, Alltoallv, Ialltoallv, 9, 10,                                           \
      to_each(call, a0 == MPI_IN_PLACE ? a5 : a1, a0 == MPI_IN_PLACE ? &a7 : &a3, 0, -1, a8))      \
  OARLOCK_COLLECTIVE(EACH, Alltoallw, Ialltoallw, 9, 10,                                           \
      to_each(call, a0 == MPI_IN_PLACE ? a5 : a1, a0 == MPI_IN_PLACE ? a7 : a3, 1, -1, a8))        \
  EACH(Neighbor_allgather, 7, collective, pass())                                                  \
  EACH(Neighbor_allgatherv, 8, collective, pass())                                                 \
  EACH(Neighbor_alltoall, 7, collective, pass())                                                   \
  EACH(Neighbor_alltoallv, 9, collective, pass())                                                  \
  EACH(Neighbor_alltoallw, 9, collective, pass())                                                  \
  EACH(Comm_dup, 2, collective, pass())                                                            \
  EACH(Comm_create, 3, collective, pass())                                                         \
  EACH(Comm_split, 4, collective, pass())                                                          \
  EACH(Comm_split_type, 5, collective, pass())                                                     \
  EACH(Cart_create, 6, collective, pass())                                                         \
  EACH(Win_create, 6, collective, pass())                                                          \
  EACH(Win_allocate, 6, collective, pass())                                                        \
  EACH(Win_free, 1, collective, pass())                                                            \
  EACH(Win_fence, 2, collective, pass())                                                           \
  EACH(Win_lock, 4, message, pass())                                                               \
  EACH(Win_unlock, 2, message, pass())                                                             \
  EACH(Win_unlock_all, 1, message, pass())                                                         \
  EACH(Win_flush, 2, message, pass())                                                              \
  EACH(Win_flush_all, 1, message, pass())                                                          \
  EACH(Win_start, 3, message, pass())                                                              \
  EACH(Win_complete, 1, message, pass())                                                           \
  EACH(Win_wait, 1, message, pass())                                                               \
  EACH(Put, 8, message, access(a1, a2, a3, a7, false))                                             \
  EACH(Rput, 9, message, access(a1, a2, a3, a7, false))                                            \
  EACH(Accumulate, 9, message, access(a1, a2, a3, a8, false))                                      \
  EACH(Get, 8, message, access(a1, a2, a3, a7, true))                                              \
  EACH(Rget, 9, message, access(a1, a2, a3, a7, true))                                             \
  EACH(Raccumulate, 10, message, access(a1, a2, a3, a8, false))                                    \
  EACH(Get_accumulate, 12, message, exchange(tally.count_under(a10, a1), a2, a4, a5, a6, a11))     \
  EACH(Rget_accumulate, 13, message, exchange(tally.count_under(a10, a1), a2, a4, a5, a6, a11))    \
  EACH(Fetch_and_op, 7, message, exchange(tally.count_under(a5, 1), a2, 1, a2, a3, a6))            \
  EACH(Compare_and_swap, 7, message, exchange(2, a3, 1, a3, a4, a6))                               \
  EACH(Win_flush_local, 2, message, pass())                                                        \
  EACH(Win_flush_local_all, 1, message, pass())                                                    \
  EACH(Win_lock_all, 2, message, pass())                                                           \
  EACH(Request_get_status, 3, poll, found(a1))                                                     \
  EACH(File_open, 5, file, pass())                                                                 \
  EACH(File_close, 1, file, pass())                                                                \
  EACH(File_sync, 1, file, pass())                                                                 \
  EACH(File_read, 5, file, pass())                                                                 \
  EACH(File_read_all, 5, file, pass())                                                             \
  EACH(File_read_at, 6, file, pass())                                                              \
  EACH(File_read_at_all, 6, file, pass())                                                          \
  EACH(File_write, 5, file, pass())                                                                \
  EACH(File_write_all, 5, file, pass())                                                            \
  EACH(File_write_at, 6, file, pass())                                                             \
  EACH(File_write_at_all, 6, file, pass())

#define OARLOCK_COLLECTIVE(EACH, blocking, nonblocking, arguments, with_request, note)             \
  EACH(blocking, arguments, collective, note) EACH(nonblocking, with_request, collective, note)
// clang-format on

namespace oarlock::profile::pmpi {

/// A release is noted before the call, which destroys its argument.
enum class CallKind { start, end, message, release, poll, collective, file };

struct CallName {
  const char* name;
  CallKind kind;
};

#define OARLOCK_NAME(name, arguments, kind, note) CallName{#name, CallKind::kind},
inline constexpr std::array call_names{OARLOCK_MEASURED_CALLS(OARLOCK_NAME)};
#undef OARLOCK_NAME

/// A call's place in `call_names`.
#define OARLOCK_NUMBER(name, arguments, kind, note) name,
enum class Call : unsigned { OARLOCK_MEASURED_CALLS(OARLOCK_NUMBER) };  // NOLINT: MPI's names.
#undef OARLOCK_NUMBER

}  // namespace oarlock::profile::pmpi
