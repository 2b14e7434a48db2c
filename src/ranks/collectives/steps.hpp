// Whom a rank meets in a reduction, and what they swap.
//
// Both plans follow Thakur, Rabenseifner and Gropp's for MPICH. Ranks beyond a power of two first
// hand their values to a neighbour, and the rest pair up at distances 1, 2, 4 and so on. Every
// value is therefore combined in the same tree, whichever plan is used and wherever it lies.
#pragma once

#include <cstddef>
#include <vector>

#include "oarlock/range.hpp"

namespace oarlock::ranks {

/// The ranges count items, and either may be empty.
struct ExchangeStep {
  unsigned peer = 0;
  Range send;
  Range receive;
  /// Otherwise what is received replaces what was there.
  bool combines = false;
};

/// The fewest steps, each with all the items.
std::vector<ExchangeStep> plan_doubling(unsigned rank, unsigned size, std::size_t count);

/// The fewest bytes: pairs halve their items until each rank has reduced a part, and then go back
/// to collect the parts. No step receives into what it sends.
std::vector<ExchangeStep> plan_halving(unsigned rank, unsigned size, std::size_t count);

}  // namespace oarlock::ranks
