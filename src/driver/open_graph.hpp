// A graph that stays open in a front's own process, with its edges, between calls.
#pragma once

#include <memory>
#include <mutex>

#include "driver/job/job_options.hpp"
#include "embed/sampler.hpp"
#include "graph/analysis.hpp"
#include "graph/export/edge_rows.hpp"

namespace oarlock::driver {

/// What the algorithms keep and what the look-ups cache share one budget. Where both do not fit,
/// the one that is called takes it.
///
/// Thread-safe: analyses take turns, and the rest runs at once. A forked child starts with empty
/// caches, whatever the parent was doing.
class OpenGraph {
 public:
  /// What is not set is this process's share of the host, when it is first needed.
  struct Budget {
    std::optional<unsigned> threads;
    std::optional<std::uint64_t> memory_bytes;

    bool operator==(const Budget&) const = default;
  };

  struct Analysed {
    /// Has the keys that docs/graph.md lists.
    Json report;
    /// Empty if the analysis has an output.
    graph::ValueArray values;
  };

  /// Ids and lists, behind caches of their own.
  struct LookUps {
    LookUps(const graph::GraphDataset& graph, std::uint64_t id_bytes, std::uint64_t list_bytes);

    const embed::Sampler& sampler(Direction direction) const {
      return direction == Direction::out ? forward : backward;
    }

    graph::VertexIds ids;
    std::shared_ptr<store::LineCache> cache;
    embed::Sampler forward;
    embed::Sampler backward;
  };

  /// `most_cache_bytes` bounds the look-ups. The dataset is one of the current version.
  OpenGraph(const std::filesystem::path& dataset, std::uint64_t most_cache_bytes);
  ~OpenGraph();

  const graph::GraphDataset& dataset() const { return graph_; }

  /// Whether an analysis with this budget runs on the calling thread alone.
  bool is_serial(const Budget& budget) const;

  /// The listener must have a poll.
  Analysed analyse(const graph::Analysis& analysis, const Budget& budget,
                   const Console::Listener& listener);

  /// `poll` is called while it waits for an analysis that has their memory.
  std::shared_ptr<const LookUps> look_ups(embed::Poll poll);

  /// The arcs in some pages, between places and in their stored order. An undirected edge is an arc
  /// from each end.
  graph::EdgeRows read_arcs(Direction direction, Weights use, Range pages, embed::Poll poll);

 private:
  struct Analyser;
  struct State;

  State& state();
  /// For the ids, and for the lists.
  std::pair<std::uint64_t, std::uint64_t> look_up_bytes() const;

  graph::GraphDataset graph_;
  graph::GraphShape shape_ = graph_.shape();
  /// With room for a cache to hold the arrays.
  std::uint64_t numbering_bytes_;
  std::uint64_t id_bytes_;
  std::uint64_t most_cache_bytes_;
  /// Owned. That of a parent process is never touched again.
  std::atomic<State*> state_;
};

}  // namespace oarlock::driver
