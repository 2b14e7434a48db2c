// The graph engine: algorithms that run unchanged in memory, beyond memory and on ranks.
//
// An algorithm keeps a value for each vertex in VertexArrays, and says what happens at a vertex
// (vertex_map) or along an edge (edge_map, gather). The engine decides where the edges come from,
// whether to push or pull, and which thread and rank does the work. docs/graph-api.md teaches it.
//
// Every rank makes the same calls in the same order, each from one thread. Callbacks run on all
// threads at once. A callback is given only vertices that its rank owns, and may change only the
// values of the vertex that it is given.
#pragma once

#include "oarlock/graph/algorithm.hpp"
#include "oarlock/graph/buckets.hpp"
#include "oarlock/graph/csr.hpp"
#include "oarlock/graph/degrees.hpp"
#include "oarlock/graph/disjoint_sets.hpp"
#include "oarlock/graph/edge_map.hpp"
#include "oarlock/graph/frontier.hpp"
#include "oarlock/graph/graph.hpp"
#include "oarlock/graph/label_tally.hpp"
#include "oarlock/graph/labels.hpp"
#include "oarlock/graph/replicated_array.hpp"
#include "oarlock/graph/triangles.hpp"
#include "oarlock/graph/undirected_view.hpp"
#include "oarlock/graph/vertex_array.hpp"
#include "oarlock/graph/vertex_map.hpp"
