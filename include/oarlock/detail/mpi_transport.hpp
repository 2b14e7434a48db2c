// The only code that calls MPI. It is compiled against each mpi.h that Oarlock's build finds, and
// against a program's own by oarlock/mpi.hpp.
#pragma once

#include <mpi.h>

#include <cstring>
#include <string>
#include <thread>
#include <utility>

#include "oarlock/detail/transport.hpp"
#include "oarlock/error.hpp"

/// Applies `EACH` to the name of every MPI function that is used.
// clang-format off
#define OARLOCK_MPI_FUNCTIONS(EACH)                                                                \
  EACH(Abort) EACH(Comm_create_keyval) EACH(Comm_delete_attr) EACH(Comm_dup) EACH(Comm_free)       \
  EACH(Comm_free_keyval) EACH(Comm_rank) EACH(Comm_set_attr) EACH(Comm_set_errhandler)             \
  EACH(Comm_size) EACH(Comm_split_type) EACH(Error_string) EACH(Finalize) EACH(Finalized)          \
  EACH(Get_count) EACH(Iallgatherv) EACH(Ibcast) EACH(Init_thread) EACH(Initialized) EACH(Iprobe)  \
  EACH(Irecv) EACH(Isend) EACH(Issend) EACH(Query_thread) EACH(Test)
// clang-format on

namespace oarlock::detail {

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test ends a request.

/// `Library` has those functions as members, and the handles `world`, `self`, `byte`, `no_info` and
/// `errors_return`. All traffic is on a duplicate of the communicator, so it meets no other.
template <class Library>
class MpiTransport final : public Transport {
 public:
  /// `own_thread_level` is the least that lets a second thread call MPI here. `settle` runs just
  /// before MPI_Finalize. Without it, MPI is borrowed from the program, which finalises it.
  MpiTransport(Library library, MPI_Comm parent, int own_thread_level,
               void (*settle)(const RankPlace&) = nullptr)
      : mpi_(library), settle_(settle) {
    check(mpi_.Comm_dup(parent, &ranks_), "duplicate the communicator");
    mpi_.Comm_set_errhandler(ranks_, mpi_.errors_return);
    place_.rank = number(mpi_.Comm_rank, ranks_);
    place_.size = number(mpi_.Comm_size, ranks_);
    place_.is_borrowed = settle == nullptr;
    int level = 0;
    mpi_.Query_thread(&level);
    place_.allows_progress_thread = level >= own_thread_level;
    meet_host();
  }

  RankPlace place() const override { return place_; }

  Request start_send(std::span<const std::byte> bytes, unsigned to, int tag) override {
    return start("send", mpi_.Isend, bytes.data(), count_of(bytes), mpi_.byte, static_cast<int>(to),
                 tag, ranks_);
  }

  Request start_handover(std::span<const std::byte> bytes, unsigned to, int tag) override {
    return start("send", mpi_.Issend, bytes.data(), count_of(bytes), mpi_.byte,
                 static_cast<int>(to), tag, ranks_);
  }

  Request start_receive(std::span<std::byte> bytes, unsigned from, int tag) override {
    return start("receive", mpi_.Irecv, bytes.data(), count_of(bytes), mpi_.byte,
                 static_cast<int>(from), tag, ranks_);
  }

  Request start_broadcast(std::span<std::byte> bytes, unsigned root) override {
    return start("broadcast", mpi_.Ibcast, bytes.data(), count_of(bytes), mpi_.byte,
                 static_cast<int>(root), ranks_);
  }

  Request start_all_gather(std::byte* bytes, const int* counts, const int* offsets) override {
    return start("gather", mpi_.Iallgatherv, MPI_IN_PLACE, 0, mpi_.byte, bytes, counts, offsets,
                 mpi_.byte, ranks_);
  }

  bool test(Request request) override {
    MPI_Request handle{};
    std::memcpy(static_cast<void*>(&handle), &request, sizeof(MPI_Request));
    int done = 0;
    check(mpi_.Test(&handle, &done, MPI_STATUS_IGNORE), "complete a transfer");
    return done != 0;
  }

  std::optional<Envelope> probe(std::optional<unsigned> from, int tag) override {
    int found = 0;
    MPI_Status status{};
    check(
        mpi_.Iprobe(from ? static_cast<int>(*from) : MPI_ANY_SOURCE, tag, ranks_, &found, &status),
        "look for a message");
    if (found == 0) return std::nullopt;
    int bytes = 0;
    mpi_.Get_count(&status, mpi_.byte, &bytes);
    return Envelope{static_cast<unsigned>(status.MPI_SOURCE), static_cast<std::size_t>(bytes)};
  }

  /// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works.
  void before_finalising(std::function<void()> leave) override {
    leave_ = std::move(leave);
    const auto copy = [](MPI_Comm, int, void*, void*, void*, int* is_copied) -> int {
      *is_copied = 0;
      return MPI_SUCCESS;
    };
    const auto erase = [](MPI_Comm, int, void* value, void*) -> int {
      auto& transport = *static_cast<MpiTransport*>(value);
      if (!std::exchange(transport.is_ending_, true)) transport.leave_();
      return MPI_SUCCESS;
    };
    check(mpi_.Comm_create_keyval(copy, erase, &key_, nullptr), "make an attribute");
    check(mpi_.Comm_set_attr(mpi_.self, key_, this), "set an attribute");
  }

  void close() override {
    const bool is_being_finalised = std::exchange(is_ending_, true);
    check(mpi_.Comm_free(&ranks_), "free the communicator");
    if (is_being_finalised) return;
    mpi_.Comm_delete_attr(mpi_.self, key_);
    mpi_.Comm_free_keyval(&key_);
    if (place_.is_borrowed) return;
    settle_(place_);
    check(mpi_.Finalize(), "finish");
  }

  void abort(int exit_code) noexcept override {
    int is_finalised = 0;
    mpi_.Finalized(&is_finalised);
    if (is_finalised == 0) mpi_.Abort(mpi_.world, exit_code);
  }

 private:
  static_assert(sizeof(MPI_Request) <= sizeof(Request));

  static int count_of(std::span<const std::byte> bytes) { return static_cast<int>(bytes.size()); }

  static unsigned number(int (*ask)(MPI_Comm, int*), MPI_Comm communicator) {
    int answer = 0;
    ask(communicator, &answer);
    return static_cast<unsigned>(answer);
  }

  template <class Function, class... Arguments>
  Request start(const char* action, Function function, Arguments... arguments) {
    MPI_Request handle{};
    check(function(arguments..., &handle), action);
    Request request{};
    std::memcpy(&request, static_cast<const void*>(&handle), sizeof(MPI_Request));
    return request;
  }

  void meet_host() {
    MPI_Comm host{};
    check(mpi_.Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, 0, mpi_.no_info, &host),
          "find the host's ranks");
    place_.ranks_on_host = number(mpi_.Comm_size, host);
    place_.first_on_host = place_.rank;
    const Request request = start("broadcast", mpi_.Ibcast, &place_.first_on_host,
                                  int{sizeof(unsigned)}, mpi_.byte, 0, host);
    while (!test(request)) {
      std::this_thread::yield();
    }
    mpi_.Comm_free(&host);
  }

  void check(int status, const char* action) const {
    if (status == MPI_SUCCESS) return;
    char meaning[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    mpi_.Error_string(status, meaning, &length);
    throw Error(std::string("MPI failed to ") + action + " on rank " + std::to_string(place_.rank) +
                ": " + meaning);
  }

  Library mpi_;
  void (*settle_)(const RankPlace&);
  MPI_Comm ranks_{};
  RankPlace place_;
  int key_ = MPI_KEYVAL_INVALID;
  std::function<void()> leave_;
  bool is_ending_ = false;
};

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace oarlock::detail
