// The limits of weighted PageRank, which are the same on the CPU and on a GPU.
#pragma once

#include "oarlock/graph/pagerank_constants.hpp"

namespace oarlock {

/// Throws InputError for a vertex's total of weights by which its rank could not be divided.
void check_out_weight(double total);

}  // namespace oarlock
