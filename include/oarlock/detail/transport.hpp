// The seam between a world and whatever carries its bytes: an MPI, or threads in the tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

namespace oarlock::detail {

struct RankPlace {
  unsigned rank = 0;
  unsigned size = 1;
  unsigned ranks_on_host = 1;
  /// The lowest rank on this host.
  unsigned first_on_host = 0;
  /// A thread of the library's may call the transport while the program does other things.
  bool allows_progress_thread = false;
  /// The program started MPI itself, and may go on with it after the world has ended.
  bool is_borrowed = false;
};

/// Called by one thread at a time. Transfers advance only during calls, and are at most 1 GiB.
/// Messages between two ranks with one tag match in order. Failures throw Error.
class Transport {
 public:
  enum class Request : std::uint64_t {};

  struct Envelope {
    unsigned from;
    std::size_t bytes;
  };

  /// Communicates nothing, since it may run after a failure.
  virtual ~Transport() = default;

  virtual RankPlace place() const = 0;

  virtual Request start_send(std::span<const std::byte> bytes, unsigned to, int tag) = 0;
  /// A send that does not end before it is being received.
  virtual Request start_handover(std::span<const std::byte> bytes, unsigned to, int tag) = 0;
  /// The message may be shorter than `bytes`.
  virtual Request start_receive(std::span<std::byte> bytes, unsigned from, int tag) = 0;
  virtual Request start_broadcast(std::span<std::byte> bytes, unsigned root) = 0;
  /// In place: rank r supplies counts[r] bytes at offsets[r]. Both arrays outlive the request.
  virtual Request start_all_gather(std::byte* bytes, const int* counts, const int* offsets) = 0;

  /// Whether the transfer has ended. Once it has, the request is spent.
  virtual bool test(Request request) = 0;

  /// The next message that has arrived and is not being received: from any rank, or from one.
  virtual std::optional<Envelope> probe(std::optional<unsigned> from, int tag) = 0;

  /// Has `leave` called if the program finalises MPI before close().
  virtual void before_finalising(std::function<void()> leave) = 0;

  /// Collective, with no transfer under way.
  virtual void close() = 0;

  /// Asks the launcher to end every rank. It may return.
  virtual void abort(int exit_code) noexcept = 0;
};

}  // namespace oarlock::detail
