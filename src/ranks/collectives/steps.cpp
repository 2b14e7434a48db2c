// Plans reductions.
#include "ranks/collectives/steps.hpp"

#include <bit>

namespace oarlock::ranks {
namespace {

/// Surrounds the steps that `pair_up(steps, peers)` adds with those of the ranks that sit out.
template <class PairUp>
std::vector<ExchangeStep> plan(unsigned rank, unsigned size, Range all, const PairUp& pair_up) {
  const unsigned players = std::bit_floor(size);
  const unsigned extra = size - players;
  const bool has_neighbour = rank < 2 * extra;
  if (has_neighbour && rank % 2 == 1) {
    return {{.peer = rank - 1, .send = all}, {.peer = rank - 1, .receive = all}};
  }
  const unsigned player = has_neighbour ? rank / 2 : rank - extra;
  std::vector<unsigned> peers;
  for (unsigned distance = 1; distance < players; distance *= 2) {
    const unsigned other = player ^ distance;
    peers.push_back(other < extra ? 2 * other : other + extra);
  }
  std::vector<ExchangeStep> steps;
  steps.reserve(2 * peers.size() + 2);
  if (has_neighbour) steps.push_back({.peer = rank + 1, .receive = all, .combines = true});
  pair_up(steps, peers);
  if (has_neighbour) steps.push_back({.peer = rank + 1, .send = all});
  return steps;
}

}  // namespace

std::vector<ExchangeStep> plan_doubling(unsigned rank, unsigned size, std::size_t count) {
  return plan(
      rank, size, count, [&](std::vector<ExchangeStep>& steps, const std::vector<unsigned>& peers) {
        for (const unsigned peer : peers) {
          steps.push_back({.peer = peer, .send = count, .receive = count, .combines = true});
        }
      });
}

std::vector<ExchangeStep> plan_halving(unsigned rank, unsigned size, std::size_t count) {
  return plan(rank, size, count,
              [&](std::vector<ExchangeStep>& steps, const std::vector<unsigned>& peers) {
                const std::size_t start = steps.size();
                Range kept(count);
                for (const unsigned peer : peers) {
                  const std::size_t middle = kept.first + kept.size() / 2;
                  Range given(middle, kept.last);
                  kept.last = middle;
                  if (peer < rank) std::swap(kept, given);
                  steps.push_back({.peer = peer, .send = given, .receive = kept, .combines = true});
                }
                for (std::size_t at = steps.size(); at-- > start;) {
                  const ExchangeStep down = steps[at];
                  steps.push_back({.peer = down.peer, .send = down.receive, .receive = down.send});
                }
              });
}

}  // namespace oarlock::ranks
