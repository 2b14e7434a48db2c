// The world of a job without MPI.
#include "base/error.hpp"
#include "ranks/world.hpp"

namespace oarlock::ranks {
namespace {

class SingleRank final : public World {
 public:
  unsigned rank() const override { return 0; }
  unsigned size() const override { return 1; }
  unsigned ranks_on_host() const override { return 1; }
  void all_reduce(std::span<std::uint64_t>, Reduction) override {}
  void all_reduce(std::span<double>, Reduction) override {}
  void all_gather(std::span<std::byte>, std::span<const std::uint64_t>) override {}
  void broadcast(std::span<std::byte>, unsigned) override {}
  void send(std::span<const std::byte>, unsigned to) override { throw_error("no rank {}", to); }
  void receive(std::span<std::byte>, unsigned from) override { throw_error("no rank {}", from); }
  void finish() override {}
};

}  // namespace

std::unique_ptr<World> single_rank() {
  return std::make_unique<SingleRank>();
}

}  // namespace oarlock::ranks
