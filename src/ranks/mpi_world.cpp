// The world of a job under an MPI launcher.
#include <algorithm>
#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"
#include "ranks/load_shim.hpp"
#include "ranks/world.hpp"

namespace oarlock::ranks {
namespace {

/// Keeps counts within an int.
constexpr std::size_t largest_transfer = gibibyte;
/// MPI allocates temporaries as large as a reduction, outside any budget.
constexpr std::size_t largest_reduction = 256 * kibibyte / sizeof(double);

/// Calls `move(data, count)` for consecutive pieces of at most `largest` items.
template <class Item, class Move>
void in_pieces(std::span<Item> items, std::size_t largest, const Move& move) {
  for (std::size_t at = 0; at < items.size(); at += largest) {
    move(items.data() + at, static_cast<int>(std::min(largest, items.size() - at)));
  }
}

OarlockReduction translate(Reduction reduction) {
  if (reduction == Reduction::sum) return OarlockReduction::sum;
  return reduction == Reduction::min ? OarlockReduction::min : OarlockReduction::max;
}

/// Maps unsigned order to signed order, and back.
void flip_top_bits(std::span<std::uint64_t> values) {
  for (std::uint64_t& value : values) {
    value ^= std::uint64_t{1} << 63;
  }
}

class MpiWorld final : public World {
 public:
  explicit MpiWorld(const OarlockShim& shim) : shim_(shim) {
    check(shim_.start(&rank_, &size_, &ranks_on_host_), "start");
    counts_.resize(size());
    offsets_.resize(size());
  }

  unsigned rank() const override { return static_cast<unsigned>(rank_); }
  unsigned size() const override { return static_cast<unsigned>(size_); }
  unsigned ranks_on_host() const override { return static_cast<unsigned>(ranks_on_host_); }

  void all_reduce(std::span<std::uint64_t> values, Reduction reduction) override {
    // Some MPI releases compare unsigned integers as if they were signed.
    const bool compares = reduction != Reduction::sum;
    const auto element = compares ? OarlockElement::signed_64 : OarlockElement::unsigned_64;
    if (compares) flip_top_bits(values);
    in_pieces(values, largest_reduction, [&](std::uint64_t* piece, int count) {
      check(shim_.all_reduce(piece, count, element, translate(reduction)), "reduce");
    });
    if (compares) flip_top_bits(values);
  }

  void all_reduce(std::span<double> values, Reduction reduction) override {
    // MPI_Allreduce may round differently on each rank, and ranks that test for convergence would
    // then part ways. So one rank computes the value.
    in_pieces(values, largest_reduction, [&](double* piece, int count) {
      check(shim_.reduce(piece, count, OarlockElement::real_64, translate(reduction)), "reduce");
      check(shim_.broadcast(piece, count * static_cast<int>(sizeof(double)), 0), "reduce");
    });
  }

  void all_gather(std::span<std::byte> bytes, std::span<const std::uint64_t> bounds) override {
    if (bounds.size() != size() + 1 || !std::ranges::is_sorted(bounds) ||
        bounds.back() > bytes.size()) {
      throw_error("a gather needs {} ascending bounds within its {} bytes", size() + 1,
                  bytes.size());
    }
    if (bounds.back() == bounds.front()) return;
    if (bounds.back() > largest_transfer) {
      for (unsigned root = 0; root < size(); ++root) {
        broadcast(bytes.subspan(bounds[root], bounds[root + 1] - bounds[root]), root);
      }
      return;
    }
    for (unsigned from = 0; from < size(); ++from) {
      offsets_[from] = static_cast<int>(bounds[from]);
      counts_[from] = static_cast<int>(bounds[from + 1] - bounds[from]);
    }
    check(shim_.all_gather(bytes.data(), counts_.data(), offsets_.data()), "gather");
  }

  void broadcast(std::span<std::byte> bytes, unsigned root) override {
    in_pieces(bytes, largest_transfer, [&, source = peer(root)](std::byte* piece, int count) {
      check(shim_.broadcast(piece, count, source), "broadcast");
    });
  }

  void send(std::span<const std::byte> bytes, unsigned to) override {
    in_pieces(bytes, largest_transfer, [&, target = peer(to)](const std::byte* piece, int count) {
      check(shim_.send(piece, count, target), "send");
    });
  }

  void receive(std::span<std::byte> bytes, unsigned from) override {
    in_pieces(bytes, largest_transfer, [&, source = peer(from)](std::byte* piece, int count) {
      int received = 0;
      check(shim_.receive(piece, count, source, &received), "receive");
      if (received != count) {
        throw_error("rank {} expected {} bytes from rank {} but got {}", rank_, count, from,
                    received);
      }
    });
  }

  void finish() override { check(shim_.finish(size_ > ranks_on_host_), "finish"); }

 private:
  int peer(unsigned number) const {
    if (number >= size()) throw_error("no rank {}", number);
    return static_cast<int>(number);
  }

  void check(int status, std::string_view action) const {
    if (status == 0) return;
    std::array<char, 512> meaning{};
    shim_.describe(status, meaning.data(), meaning.size());
    throw_error("MPI failed to {} on rank {}: {}", action, rank_, meaning.data());
  }

  const OarlockShim& shim_;
  int rank_ = 0;
  int size_ = 0;
  int ranks_on_host_ = 0;
  std::vector<int> counts_;
  std::vector<int> offsets_;
};

}  // namespace

bool launched_as_rank() {
  const auto announced = machine::announced_world(machine::System::current());
  return announced && announced->size > 1;
}

std::unique_ptr<World> join() {
  const auto system = machine::System::current();
  const auto announced = machine::announced_world(system);
  if (!announced) throw_error("no MPI launcher started this process; use -n, mpirun or srun");
  const auto requested = machine::requested_mpi(system);
  const auto flavour = requested ? requested : announced->flavour;
  if (!flavour) {
    throw_error(
        "srun started {} tasks with no way to reach each other; add --mpi=pmix for "
        "Open MPI or --mpi=pmi2 for MPICH",
        announced->size);
  }
  auto world = std::make_unique<MpiWorld>(load_shim(system, *flavour));
  if (world->size() != announced->size) {
    throw_error(
        "the launcher started {} ranks, but {} sees {}, so they are different MPIs; use "
        "that MPI's own launcher, or set OARLOCK_MPI to the launcher's flavour",
        announced->size, name_of(*flavour), world->size());
  }
  return world;
}

}  // namespace oarlock::ranks
