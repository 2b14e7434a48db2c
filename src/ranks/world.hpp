// The ranks of a job, and the collectives between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace oarlock::ranks {

enum class Reduction { sum, min, max };

/// Every rank makes the same collective calls in the same order, from the thread that joined.
/// Buffers may be of any size, also beyond MPI's 32-bit counts.
class World {
 public:
  virtual ~World() = default;

  virtual unsigned rank() const = 0;
  virtual unsigned size() const = 0;
  /// How many of the ranks share this host.
  virtual unsigned ranks_on_host() const = 0;

  /// Replaces each value by its reduction over the ranks, the same on all of them.
  virtual void all_reduce(std::span<std::uint64_t> values, Reduction reduction) = 0;
  virtual void all_reduce(std::span<double> values, Reduction reduction) = 0;

  /// In place: rank r supplies the bytes from bounds[r] to bounds[r + 1], and all get the whole.
  virtual void all_gather(std::span<std::byte> bytes, std::span<const std::uint64_t> bounds) = 0;

  virtual void broadcast(std::span<std::byte> bytes, unsigned root) = 0;

  /// Blocking, and matched in order by a receive() of the same size.
  virtual void send(std::span<const std::byte> bytes, unsigned to) = 0;
  virtual void receive(std::span<std::byte> bytes, unsigned from) = 0;

  /// Collective: ends a job that went well. A rank that fails exits without it, and the launcher
  /// stops the others.
  virtual void finish() = 0;
};

/// A world of one rank, which needs no MPI.
std::unique_ptr<World> single_rank();

/// Whether an MPI launcher started this process as one of several.
bool launched_as_rank();

/// Loads the launcher's MPI and joins its world. Throws if that world's size is not the one that
/// the launcher announced, which is how the wrong MPI shows itself.
std::unique_ptr<World> join();

}  // namespace oarlock::ranks
