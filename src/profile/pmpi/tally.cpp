// A communicator's members are looked up once, and kept as an attribute that the MPI frees with it.
#include "tally.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace oarlock::profile::pmpi {

/// The world's rank of each of `size` members follows it; negative for a spawned process. Of an
/// intercommunicator, these are the other side.
struct CallTally::Members {
  int size;
  /// Negative if this process is none of them.
  int own_place;
  bool has_group;
  Group group;

  int* ranks() { return reinterpret_cast<int*>(this + 1); }
  const int* ranks() const { return reinterpret_cast<const int*>(this + 1); }
};

struct CallTally::Persistent {
  Persistent* next;
  MPI_Request request;
  Peer* peer;
  std::uint64_t bytes;
};

class CallTally::Lock {
 public:
  explicit Lock(CallTally& tally) : mutex_(tally.is_concurrent_ ? &tally.mutex_ : nullptr) {
    if (mutex_ != nullptr) pthread_mutex_lock(mutex_);
  }
  ~Lock() {
    if (mutex_ != nullptr) pthread_mutex_unlock(mutex_);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  pthread_mutex_t* mutex_;
};

void CallTally::open() {
  const char* folder = std::getenv("OARLOCK_PROFILE_FOLDER");
  const char* ranks_text = std::getenv("OARLOCK_RANKS");
  if (ledger_ != nullptr || folder == nullptr || ranks_text == nullptr) return;
#define OARLOCK_FIND(name)                                                          \
  mpi_.name = reinterpret_cast<decltype(&PMPI_##name)>(find_in_mpi("PMPI_" #name)); \
  if (mpi_.name == nullptr) return;
  OARLOCK_QUERIES(OARLOCK_FIND)
#undef OARLOCK_FIND
  // A program's own copy of this variable comes before the library's.
  const auto find_variable = [](const char* name) {
    void* address = dlsym(RTLD_DEFAULT, name);
    return address != nullptr ? address : find_in_mpi(name);
  };
  void* open_mpi_world = find_variable("ompi_mpi_comm_world");
#ifdef OPEN_MPI
  if (open_mpi_world == nullptr) return;
  world_ = static_cast<MPI_Comm>(open_mpi_world);
  no_operation_ = static_cast<MPI_Op>(find_variable("ompi_mpi_op_no_op"));
#else
  if (open_mpi_world != nullptr) return;
  world_ = MPI_COMM_WORLD;
  no_operation_ = MPI_NO_OP;
#endif

  std::array<char, PATH_MAX> path;
  std::snprintf(path.data(), path.size(), "%s/%s", folder, ledger_name);
  const int file = ::open(path.data(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return;
  const std::size_t ranks = std::strtoul(ranks_text, nullptr, 10);
  const std::size_t bytes = MpiCounters::bytes_for(ranks);
  // A page that a full file system could not supply later would kill the program.
  void* memory = posix_fallocate(file, 0, static_cast<off_t>(bytes)) == 0
                     ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return;
  ledger_ = static_cast<MpiCounters*>(memory);
  ledger_->ranks = ranks;
  opened_ticks_ = ticks_now();
  opened_nanoseconds_ = nanoseconds_on(CLOCK_MONOTONIC);
}

std::uint64_t CallTally::ticks_in(std::uint64_t nanoseconds) const {
  return static_cast<std::uint64_t>(static_cast<double>(nanoseconds) * ticks_per_nanosecond_);
}

void CallTally::join() {
  int level = 0;
  mpi_.Query_thread(&level);
  is_concurrent_ = level == MPI_THREAD_MULTIPLE;
  pthread_mutex_init(&mutex_, nullptr);
  mpi_.Comm_group(world_, &world_group_);
  const auto copy_nothing = [](auto, int, void*, void*, void*, int* is_copied) {
    *is_copied = 0;
    return MPI_SUCCESS;
  };
  const auto release = [](auto, int, void* members, void* frees) {
    static_cast<Counter*>(frees)->fetch_add(1, std::memory_order_relaxed);
    std::free(members);
    return MPI_SUCCESS;
  };
  mpi_.Comm_create_keyval(copy_nothing, release, &comm_key_, &frees_);
  mpi_.Win_create_keyval(copy_nothing, release, &window_key_, &frees_);
  const std::uint64_t now = ticks_now();
  ticks_per_nanosecond_ =
      static_cast<double>(now - opened_ticks_) /
      static_cast<double>(nanoseconds_on(CLOCK_MONOTONIC) - opened_nanoseconds_);
  ledger_->joined.store(now, std::memory_order_relaxed);
  has_joined_ = true;
}

/// Frees `group`.
CallTally::Members* CallTally::list_members(MPI_Group group) {
  int size = 0;
  mpi_.Group_size(group, &size);
  // The second half holds the places to translate.
  auto* members = static_cast<Members*>(std::calloc(1, sizeof(Members) + sizeof(int) * 2 * size));
  if (members != nullptr) {
    members->size = size;
    mpi_.Group_rank(group, &members->own_place);
    int* places = members->ranks() + size;
    for (int place = 0; place < size; ++place) {
      places[place] = place;
    }
    mpi_.Group_translate_ranks(group, size, places, world_group_, members->ranks());
  }
  mpi_.Group_free(&group);
  return members;
}

inline CallTally::Members* CallTally::members_of(MPI_Comm comm) {
  struct Recent {
    MPI_Comm comm;
    Members* members;
    std::uint64_t frees;
  };
  static constinit thread_local Recent recent{};
  const std::uint64_t frees = frees_.load(std::memory_order_relaxed);
  if (recent.members == nullptr || recent.comm != comm || recent.frees != frees)
    recent = {comm, look_up_members(comm), frees};
  return recent.members;
}

[[gnu::noinline]] CallTally::Members* CallTally::look_up_members(MPI_Comm comm) {
  const Lock lock(*this);
  Members* members = nullptr;
  int is_known = 0;
  mpi_.Comm_get_attr(comm, comm_key_, static_cast<void*>(&members), &is_known);
  if (is_known == 0) {
    int is_inter = 0;
    mpi_.Comm_test_inter(comm, &is_inter);
    MPI_Group group{};
    (is_inter != 0 ? mpi_.Comm_remote_group : mpi_.Comm_group)(comm, &group);
    members = list_members(group);
    mpi_.Comm_set_attr(comm, comm_key_, members);
  }
  return members;
}

std::uint64_t CallTally::bytes_in(std::uint64_t count, MPI_Datatype type) const {
  MPI_Count size = 0;
  // With nothing to send, the type may be the null one.
  if (count > 0) mpi_.Type_size_x(type, &size);
  return count * static_cast<std::uint64_t>(size);
}

/// Null for MPI_PROC_NULL, and outside the world.
Peer* CallTally::peer_at(const Members* members, int place) const {
  if (members == nullptr || place < 0 || place >= members->size) return nullptr;
  const auto rank = static_cast<unsigned>(members->ranks()[place]);
  return rank < ledger_->ranks ? ledger_->peers() + rank : nullptr;
}

void CallTally::count_message(Peer* peer, std::uint64_t bytes) const {
  if (peer == nullptr) return;
  add(peer->sent_bytes, bytes);
  add(peer->messages, 1);
}

void CallTally::send(int count, MPI_Datatype type, int to, MPI_Comm comm) {
  count_message(peer_at(members_of(comm), to), bytes_in(count, type));
}

void CallTally::access(int count, MPI_Datatype type, int target, MPI_Win window, bool is_fetch) {
  const Lock lock(*this);
  Members* members = nullptr;
  int is_known = 0;
  mpi_.Win_get_attr(window, window_key_, static_cast<void*>(&members), &is_known);
  if (is_known == 0) {
    MPI_Group group{};
    mpi_.Win_get_group(window, &group);
    members = list_members(group);
    mpi_.Win_set_attr(window, window_key_, members);
  }
  Peer* peer = peer_at(members, target);
  if (!is_fetch) return count_message(peer, bytes_in(count, type));
  if (peer != nullptr) add(peer->fetched_bytes, bytes_in(count, type));
}

CallTally::Persistent** CallTally::link_to(MPI_Request request) {
  std::uint64_t handle = 0;
  std::memcpy(&handle, static_cast<const void*>(&request), sizeof(MPI_Request));
  Persistent** link = &persistent_[(handle * 0x9e37'79b9'7f4a'7c15 >> 40U) % persistent_.size()];
  while (*link != nullptr && (*link)->request != request) {
    link = &(*link)->next;
  }
  return link;
}

void CallTally::remember(MPI_Request request, int count, MPI_Datatype type, int to, MPI_Comm comm) {
  Peer* peer = peer_at(members_of(comm), to);
  if (peer == nullptr) return;
  const Lock lock(*this);
  Persistent*& entry = *link_to(request);
  if (entry == nullptr) entry = static_cast<Persistent*>(std::calloc(1, sizeof(Persistent)));
  if (entry != nullptr) *entry = {entry->next, request, peer, bytes_in(count, type)};
}

void CallTally::resend(int count, const MPI_Request* requests) {
  const Lock lock(*this);
  for (int at = 0; at < count; ++at) {
    if (const Persistent* entry = *link_to(requests[at])) count_message(entry->peer, entry->bytes);
  }
}

void CallTally::forget(const MPI_Request* request) {
  if (request == nullptr) return;
  const Lock lock(*this);
  Persistent** link = link_to(*request);
  if (Persistent* entry = *link) {
    *link = entry->next;
    std::free(entry);
  }
}

/// Writes the members as runs, unless an earlier communicator has had the same.
[[gnu::noinline]] Group CallTally::group_of(Members& members) {
  auto& runs = ledger_->runs;
  const int* ranks = members.ranks();
  std::uint32_t end = used_runs_;
  for (int at = 0; at < members.size; at += runs[end++].count) {
    if (end == runs.size()) return {};
    RankRun run{ranks[at], 1, at + 1 < members.size ? ranks[at + 1] - ranks[at] : 1};
    while (at + run.count < members.size &&
           ranks[at + run.count] == run.first + run.count * run.stride) {
      ++run.count;
    }
    runs[end] = run;
  }
  const auto fresh = runs.begin() + used_runs_;
  const auto place = std::search(runs.begin(), fresh, fresh, runs.begin() + end);
  const Group group{static_cast<std::uint32_t>(place - runs.begin()), end - used_runs_};
  if (place == fresh) used_runs_ = end;
  return group;
}

void CallTally::note(Call call, Members& members, int root, std::uint64_t bytes, bool is_pairwise) {
  const Lock lock(*this);
  if (!members.has_group) [[unlikely]]
    members.group = group_of(members);
  members.has_group = true;
  auto& table = ledger_->collectives;
  const auto entry_for = [&](const CollectiveKey& key) {
    const std::uint64_t mixed = (key.size * 31 + key.group.first_run) * 8191 +
                                static_cast<unsigned>(key.root) * 127U +
                                static_cast<unsigned>(call);
    std::size_t at = (mixed * 0x9e37'79b9'7f4a'7c15 >> 40U) % table.size();
    while (table[at].calls > 0 && table[at].key != key) {
      at = (at + 1) % table.size();
    }
    return &table[at];
  };
  CollectiveKey key{call, members.group, root < 0 ? -1 : members.ranks()[root], is_pairwise,
                    is_pairwise ? 0 : bytes};
  CollectiveTotals* entry = entry_for(key);
  if (entry->calls == 0 && used_collectives_ >= table.size() / 2 && !is_pairwise) {
    key.size = std::bit_ceil(bytes);
    entry = entry_for(key);
  }
  if (key.group.runs == 0 || (entry->calls == 0 && used_collectives_ >= table.size() * 7 / 8)) {
    ++ledger_->unlisted_collectives;
    return;
  }
  if (entry->calls++ == 0) {
    ++used_collectives_;
    entry->key = key;
  }
  entry->bytes += bytes;
}

inline CallTally::Members* CallTally::fellows_in(MPI_Comm comm) {
  Members* members = members_of(comm);
  if (members == nullptr || members->own_place >= 0) return members;
  add(ledger_->intergroup_collectives, 1);
  return nullptr;
}

CallTally::Members* CallTally::led_members(MPI_Comm comm) {
  Members* members = fellows_in(comm);
  return members != nullptr && members->own_place == 0 ? members : nullptr;
}

void CallTally::barrier(Call call, MPI_Comm comm) {
  if (Members* members = led_members(comm)) note(call, *members, -1, 0, false);
}

void CallTally::whole(Call call, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  if (Members* members = led_members(comm)) {
    note(call, *members, root, bytes_in(count, type), false);
  }
}

void CallTally::parts(Call call, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  if (Members* members = led_members(comm)) {
    note(call, *members, root, bytes_in(count, type) * members->size, false);
  }
}

void CallTally::rooted(Call call, int root_count, MPI_Datatype root_type, int count,
                       MPI_Datatype type, int root, MPI_Comm comm) {
  parts(call, root == 0 ? root_count : count, root == 0 ? root_type : type, root, comm);
}

void CallTally::uneven(Call call, const int* counts, MPI_Datatype type, MPI_Comm comm) {
  Members* members = led_members(comm);
  if (members == nullptr) return;
  std::uint64_t count = 0;
  for (int place = 0; place < members->size; ++place) {
    count += counts[place];
  }
  note(call, *members, -1, bytes_in(count, type), false);
}

void CallTally::to_root(Call call, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  Members* members = fellows_in(comm);
  if (members == nullptr) return;
  const std::uint64_t bytes = members->own_place == root ? 0 : bytes_in(count, type);
  if (bytes > 0) count_message(peer_at(members, root), bytes);
  note(call, *members, root, bytes, true);
}

void CallTally::to_each(Call call, const int* counts, const MPI_Datatype* types, int type_step,
                        int root, MPI_Comm comm) {
  Members* members = fellows_in(comm);
  if (members == nullptr) return;
  if (root >= 0 && root != members->own_place) return;
  std::uint64_t total = 0;
  for (int place = 0; place < members->size; ++place) {
    if (place == members->own_place || counts[place] == 0) continue;
    const std::uint64_t bytes = bytes_in(counts[place], types[place * type_step]);
    count_message(peer_at(members, place), bytes);
    total += bytes;
  }
  note(call, *members, root, total, true);
}

}  // namespace oarlock::profile::pmpi
