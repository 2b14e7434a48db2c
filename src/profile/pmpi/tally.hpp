// Turns the arguments of MPI calls into bytes between the world's ranks.
#pragma once

#include <mpi.h>
#include <pthread.h>

#include "../../launch/preload/find_in_mpi.hpp"
#include "mpi_counters.hpp"

namespace oarlock::profile::pmpi {

using launch::find_in_mpi;

/// Thread-safe as far as the MPI's thread level is. It is constant-initialised, since a preloaded
/// library may be called before constructors have run.
class CallTally {
 public:
  /// Maps the ledger, before MPI_Init. Without that, or under another MPI, nothing is measured.
  void open();
  MpiCounters* ledger() const { return ledger_; }
  bool is_concurrent() const { return is_concurrent_; }
  bool has_joined() const { return has_joined_; }
  std::uint64_t ticks_in(std::uint64_t nanoseconds) const;

  void add(Counter& counter, std::uint64_t amount) const {
    if (is_concurrent_) {
      counter.fetch_add(amount, std::memory_order_relaxed);
    } else {
      counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
    }
  }

  void pass() {}
  static bool found(const int* flag) { return *flag != 0; }
  void join();

  void send(int count, MPI_Datatype type, int to, MPI_Comm comm);
  void access(int count, MPI_Datatype type, int target, MPI_Win window, bool is_fetch);
  void exchange(int sent, MPI_Datatype sent_type, int fetched, MPI_Datatype fetched_type,
                int target, MPI_Win window) {
    if (sent > 0) access(sent, sent_type, target, window, false);
    access(fetched, fetched_type, target, window, true);
  }
  /// MPI_NO_OP sends nothing.
  int count_under(MPI_Op operation, int count) const {
    return operation == no_operation_ ? 0 : count;
  }

  void remember(MPI_Request request, int count, MPI_Datatype type, int to, MPI_Comm comm);
  void resend(int count, const MPI_Request* requests);
  void forget(const MPI_Request* request);

  /// A collective's size is that of its whole buffer: `count` elements, or as many for each member,
  /// or all of `counts`. A `root` of -1 is none.
  void barrier(Call call, MPI_Comm comm);
  void whole(Call call, int count, MPI_Datatype type, int root, MPI_Comm comm);
  void parts(Call call, int count, MPI_Datatype type, int root, MPI_Comm comm);
  void rooted(Call call, int root_count, MPI_Datatype root_type, int count, MPI_Datatype type,
              int root, MPI_Comm comm);
  void uneven(Call call, const int* counts, MPI_Datatype type, MPI_Comm comm);

  /// These have a size for each pair. `type_step` is 1 if there is a type for each member.
  void to_root(Call call, int count, MPI_Datatype type, int root, MPI_Comm comm);
  void to_each(Call call, const int* counts, const MPI_Datatype* types, int type_step, int root,
               MPI_Comm comm);

 private:
  struct Members;
  struct Persistent;
  class Lock;

  Members* members_of(MPI_Comm comm);
  Members* look_up_members(MPI_Comm comm);
  Members* list_members(MPI_Group group);
  Group group_of(Members& members);
  std::uint64_t bytes_in(std::uint64_t count, MPI_Datatype type) const;
  Peer* peer_at(const Members* members, int place) const;
  void count_message(Peer* peer, std::uint64_t bytes) const;
  /// For a collective. Null on an intercommunicator, where it is only counted.
  Members* fellows_in(MPI_Comm comm);
  /// Null unless this rank is the one that notes a collective of `comm`.
  Members* led_members(MPI_Comm comm);
  void note(Call call, Members& members, int root, std::uint64_t bytes, bool is_pairwise);
  Persistent** link_to(MPI_Request request);

  // clang-format off
#define OARLOCK_QUERIES(EACH)                                                                    \
  EACH(Comm_create_keyval) EACH(Comm_get_attr) EACH(Comm_group) EACH(Comm_remote_group)          \
  EACH(Comm_set_attr) EACH(Comm_test_inter) EACH(Group_free) EACH(Group_rank) EACH(Group_size)   \
  EACH(Group_translate_ranks) EACH(Query_thread) EACH(Type_size_x) EACH(Win_create_keyval)       \
  EACH(Win_get_attr) EACH(Win_get_group) EACH(Win_set_attr)
  // clang-format on
  struct Queries {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define OARLOCK_DECLARE(name) decltype(&PMPI_##name) name;
    OARLOCK_QUERIES(OARLOCK_DECLARE)
#undef OARLOCK_DECLARE
  } mpi_{};

  MpiCounters* ledger_{};
  bool has_joined_{};
  bool is_concurrent_{};
  std::uint64_t opened_ticks_{};
  std::uint64_t opened_nanoseconds_{};
  double ticks_per_nanosecond_{};
  MPI_Comm world_{};
  MPI_Op no_operation_{};
  MPI_Group world_group_{};
  int comm_key_{};
  int window_key_{};
  /// Counts freed communicators, whose handles the MPI uses again.
  Counter frees_{};

  /// Guards what follows, the ledger's collectives and runs, and the setting of attributes.
  pthread_mutex_t mutex_{};
  std::array<Persistent*, 1024> persistent_{};
  std::uint32_t used_runs_{};
  std::uint32_t used_collectives_{};
};

}  // namespace oarlock::profile::pmpi
