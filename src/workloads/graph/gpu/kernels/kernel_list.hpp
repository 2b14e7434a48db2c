// Every kernel that a graph job launches.
#pragma once

#include "graph/gpu/kernels/bfs_kernels.hpp"
#include "graph/gpu/kernels/component_kernels.hpp"
#include "graph/gpu/kernels/pagerank_kernels.hpp"
#include "graph/gpu/kernels/sssp_kernels.hpp"
#include "store/gpu/devices/self_test.hpp"

namespace oarlock::graph {

using GraphKernels = WithPageRank<WithComponents<WithSssp<WithBfs<store::StoreKernels>>>>;

}  // namespace oarlock::graph
