// Writes the merge of two sets of lists as one direction of a dataset.
#pragma once

#include <deque>

#include "graph/import/write/list_writer.hpp"
#include "graph/storage/pages/list_merge.hpp"

namespace oarlock::graph {

/// For a lone rank. `info` describes the new dataset's vertices and weights. `sides_of(Range)`
/// gives a pair of the lists of those vertices, of which the `stored` directions of `graph` are the
/// bulk.
template <class V, class SidesOf>
ListCounts write_merged_lists(const ImportResources& space, const GraphDataset& graph,
                              std::initializer_list<Direction> stored, const SidesOf& sides_of,
                              std::uint64_t most_arcs, const GraphInfo& info,
                              const std::string& prefix, store::ArraySink& dataset) {
  const MergePlan plan(space.plan.work_bytes / 2, space.plan.shards);
  const MergeRules rules{info.weighted, info.weighted, stored.size() == 2};
  ListWriter<V> lists(
      space, dataset, prefix,
      info.weighted ? std::optional(info.duplicates.value_or(Duplicates::min)) : std::nullopt,
      Partition(space.world, info.vertices), most_arcs);
  {
    std::deque<ListMerger<V>> mergers;
    while (mergers.size() < plan.workers) {
      mergers.emplace_back(rules, plan);
    }
    const std::vector<Range> tasks = merge_tasks(graph, stored, info.vertices, plan.task_pages());
    Progress progress(space.console, "merging edges", tasks.size());
    const auto merge = [&](unsigned worker, std::uint64_t task, Turn turn) {
      auto [first, second] = sides_of(tasks[task]);
      mergers[worker].merge(first, second, [&](const MergedLists<V>& piece, bool) {
        turn.wait();
        lists.append(piece.lists, piece.targets, piece.self_loops);
        const std::size_t arcs = piece.targets.size();
        if (info.weighted) lists.append_weights({piece.least, arcs}, {piece.sums, arcs});
      });
      turn.take([] {});
      progress.advance();
    };
    Turn::for_tasks(space.team, plan.workers, tasks.size(), "merge edges", merge);
  }
  return lists.finish(space.plan.work_bytes / 2);
}

}  // namespace oarlock::graph
