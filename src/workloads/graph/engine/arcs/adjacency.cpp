// Deals chunks of vertices to the workers, and feeds them from memory or from the cache.
#include "graph/engine/arcs/adjacency.hpp"

#include <algorithm>
#include <numeric>

#include "base/stopwatch.hpp"
#include "graph/sort.hpp"
#include "parallel/regions.hpp"

namespace oarlock::graph {
namespace {

constexpr std::uint64_t most_chunk_vertices = detail::most_run_vertices;
/// A longer list is mostly runs of vertices that share a line.
constexpr std::uint64_t most_vertices_for_hits = 1 << 16;

}  // namespace

Adjacency::Adjacency(EdgeMemory& memory, Direction direction, Weights weights, Range own)
    : memory_(memory),
      job_(memory.job()),
      own_(own),
      target_file_(job_.graph.array(direction, "targets")),
      weight_file_(job_.graph.weights(direction, weights)),
      lists_(job_.team.size() * lists_in_flight * most_chunk_vertices) {
  const auto offset_file = job_.graph.array(direction, "offsets");
  loaded_offsets_ = LoadedSlice(job_, *offset_file, own_.first, own_.last + 1);
  offsets_ = {reinterpret_cast<const std::uint64_t*>(loaded_offsets_.data()), own_.first};
  survey_offsets();
  for (const auto& file : {target_file_, weight_file_}) {
    if (file)
      edge_bytes_ += LoadedSlice::bytes_for(*file, offsets_[own_.first], offsets_[own_.last]);
  }
  memory_.reserve(LoadedSlice::bytes_for(*offset_file, own_.first, own_.last + 1), edge_bytes_);
}

void Adjacency::survey_offsets() {
  const Stopwatch stopwatch;
  largest_degree_ =
      parallel_reduce(job_.team, own_.size(), std::uint64_t{0},
                      [&](std::size_t at) { return offsets_.data[at + 1] - offsets_.data[at]; },
                      std::ranges::max, {.name = "survey offsets"});
  // Offsets that fall show as a huge degree.
  if (largest_degree_ > job_.graph.arcs() || offsets_[own_.first] > offsets_[own_.last] ||
      offsets_[own_.last] > job_.graph.arcs()) {
    job_.graph.dataset().throw_damaged("its offsets are out of order");
  }

  const std::uint64_t arcs = offsets_[own_.last] - offsets_[own_.first];
  const std::uint64_t most_arcs =
      std::clamp<std::uint64_t>(arcs / (16 * job_.team.size()), 1 << 12, 1 << 19);
  chunk_bounds_.push_back(own_.first);
  for (std::uint64_t begin = own_.first; begin < own_.last; begin = chunk_bounds_.back()) {
    const std::uint64_t* start = &offsets_[begin];
    std::uint64_t length = std::min(most_chunk_vertices, own_.last - begin);
    if (start[length] - start[0] > most_arcs) {
      const auto fitting = std::upper_bound(start, start + length, start[0] + most_arcs) - start;
      length = std::min(length, round_up(static_cast<std::uint64_t>(fitting), vertex_alignment));
    }
    chunk_bounds_.push_back(begin + length);
  }
  job_.load_seconds += stopwatch.seconds();
}

void Adjacency::prepare(std::uint64_t vertices) {
  if (in_memory_) return;
  const std::uint64_t demand = memory_.cache_bytes_read() + vertices * store::direct_alignment;
  if (job_.storage.map || (!is_on_storage() && demand >= edge_bytes_ / 64)) {
    const std::uint64_t first_arc = offsets_[own_.first];
    const std::uint64_t last_arc = offsets_[own_.last];
    loaded_targets_ = LoadedSlice(job_, *target_file_, first_arc, last_arc);
    if (weight_file_) loaded_weights_ = LoadedSlice(job_, *weight_file_, first_arc, last_arc);
    in_memory_ = true;
  } else if (streams_.empty()) {
    cached_targets_.emplace(memory_.cache(), target_file_);
    if (weight_file_) cached_weights_.emplace(memory_.cache(), weight_file_);
    const store::Retention retention{
        .patience = cached_targets_->pool().retention_for_cycle(memory_.edge_bytes()).patience};
    for (unsigned worker = 0; worker < job_.team.size(); ++worker) {
      streams_.emplace_back(offsets_, *cached_targets_, weight_file_ ? &*cached_weights_ : nullptr,
                            job_.team.size(), retention);
      hits_.emplace_back(own_, offsets_, *cached_targets_,
                         weight_file_ ? &*cached_weights_ : nullptr);
    }
  }
}

void Adjacency::visit_listed(std::span<std::uint64_t> vertices, const VisitBlock& visit) {
  if (vertices.empty()) return;
  prepare(vertices.size());
  if (!in_memory_ || is_on_storage()) sort_keys(vertices);
  if (in_memory_) return visit_list(vertices, visit);

  const store::LinePool& pool = cached_targets_->pool();
  const std::uint64_t earlier_misses = pool.counters().misses;
  if (were_mostly_hits_ && vertices.size() <= most_vertices_for_hits) {
    missed_.assign(vertices.begin(), vertices.end());
    visit_list(visit_hits(missed_, visit), [&](unsigned worker, const ArcBlock& block) {
      hits_[worker].expect_targets(block);
      visit(worker, block);
    });
    read_expected();
  } else {
    visit_list(vertices, visit);
  }
  // With more misses, it pays to read them while the hits are visited.
  were_mostly_hits_ = (pool.counters().misses - earlier_misses) * 16 < vertices.size() &&
                      largest_degree_ * target_file_->header().element_bytes < pool.line_bytes();
}

/// Enough chunks to even out the load, unless they would be too light to be worth dealing.
std::uint64_t Adjacency::grain_for(std::uint64_t vertices) const {
  const std::uint64_t light = 2048 / (largest_degree_ + 1) + 1;
  return std::clamp<std::uint64_t>(vertices / (16 * job_.team.size()), light, 4096);
}

void Adjacency::visit_list(std::span<const std::uint64_t> vertices, const VisitBlock& visit) {
  if (vertices.empty()) return;
  const std::uint64_t grain = grain_for(vertices.size());
  const auto list_of = [&](std::uint64_t chunk, std::uint64_t*) {
    return vertices.subspan(chunk * grain, std::min(grain, vertices.size() - chunk * grain));
  };
  visit_chunks(divide_up(vertices.size(), grain), list_of, visit);
}

std::span<std::uint64_t> Adjacency::visit_hits(std::span<std::uint64_t> vertices,
                                               const VisitBlock& visit) {
  const std::uint64_t grain = std::min<std::uint64_t>(grain_for(vertices.size()), 128);
  std::vector<std::span<std::uint64_t>> missed(divide_up(vertices.size(), grain));
  const auto visit_lists = [&](Chunk some) {
    for (const std::size_t chunk : some) {
      const auto list =
          vertices.subspan(chunk * grain, std::min(grain, vertices.size() - chunk * grain));
      missed[chunk] = list.first(hits_[some.worker].visit_hits(some.worker, list, visit));
    }
  };
  parallel_for(job_.team, missed.size(), visit_lists,
               {.schedule = Schedule::stealing, .name = "visit hits"});
  std::size_t count = 0;
  for (const std::span<std::uint64_t> list : missed) {
    for (const std::uint64_t vertex : list) {
      vertices[count++] = vertex;
    }
  }
  return vertices.first(count);
}

void Adjacency::read_expected() {
  if (std::ranges::none_of(hits_, &CachedArcs::expects_lines)) return;
  const auto read = [&](Chunk workers) {
    for (const std::size_t worker : workers) {
      hits_[worker].read_expected();
    }
  };
  parallel_for(job_.team, hits_.size(), read, {.schedule = Schedule::block, .name = "read ahead"});
}

void Adjacency::visit_selected(std::uint64_t expected, Select select, const VisitBlock& visit) {
  prepare(expected);
  // The cache keeps what it meets first. Scattering the first pass scatters those lines, so later
  // passes always have reads in flight while they work on hits.
  const std::uint64_t chunks = chunk_bounds_.size() - 1;
  std::uint64_t stride = in_memory_ || std::exchange(cache_is_warm_, true) ? 1 : chunks * 5 / 8;
  while (std::gcd(stride, chunks) != 1) {
    ++stride;
  }
  const auto list_of = [&](std::uint64_t turn, std::uint64_t* list) {
    const std::uint64_t chunk = turn * stride % chunks;
    return std::span(list, select(chunk_bounds_[chunk], chunk_bounds_[chunk + 1], list));
  };
  visit_chunks(chunks, list_of, visit);
}

void Adjacency::visit_all(const VisitBlock& visit) {
  const auto every = [](std::uint64_t begin, std::uint64_t end, std::uint64_t* list) {
    std::iota(list, list + (end - begin), begin);
    return end - begin;
  };
  visit_selected(edge_bytes_, every, visit);
}

void Adjacency::visit_runs(const detail::VisitRun& visit) {
  prepare(edge_bytes_);
  if (!in_memory_) {
    return visit_all([&](unsigned worker, const ArcBlock& block) {
      visit(worker, block, {block.vertices.front(), block.vertices.back() + 1});
    });
  }
  const auto visit_some = [&](Chunk some) {
    for (const std::size_t chunk : some) {
      visit(some.worker, all_arcs({}), {chunk_bounds_[chunk], chunk_bounds_[chunk + 1]});
    }
  };
  parallel_for(job_.team, chunk_bounds_.size() - 1, visit_some,
               {.schedule = Schedule::stealing, .name = "visit arcs"});
}

ArcBlock Adjacency::all_arcs(std::span<const std::uint64_t> vertices) const {
  return {.vertices = vertices,
          .offsets = offsets_,
          .first_arc = offsets_[own_.first],
          .last_arc = offsets_[own_.last],
          .targets = loaded_targets_.data(),
          .weights = loaded_weights_.data()};
}

void Adjacency::visit_chunks(std::uint64_t chunks, ListOf list_of, const VisitBlock& visit) {
  const auto list_for = [&](std::uint64_t chunk, unsigned worker, std::uint64_t taken) {
    const std::uint64_t buffer = worker * lists_in_flight + taken % lists_in_flight;
    return list_of(chunk, &lists_[buffer * most_chunk_vertices]);
  };
  if (in_memory_) {
    const auto visit_lists = [&](Chunk some) {
      for (const std::size_t chunk : some) {
        const std::span<const std::uint64_t> list = list_for(chunk, some.worker, 0);
        if (!list.empty()) visit(some.worker, all_arcs(list));
      }
    };
    return parallel_for(job_.team, chunks, visit_lists,
                        {.schedule = Schedule::stealing, .name = "visit arcs"});
  }

  // A stream asks for its next lists while it still works on this one, to read ahead.
  const auto streams = static_cast<unsigned>(std::min<std::uint64_t>(chunks, streams_.size()));
  parallel::Regions regions(chunks, streams);
  const auto run_stream = [&](Chunk stream) {
    const auto next_list =
        [&](std::uint64_t taken) -> std::optional<std::span<const std::uint64_t>> {
      const Range chunk = regions.take_one(stream.worker);
      if (chunk.empty()) return std::nullopt;
      return list_for(chunk.first, stream.worker, taken);
    };
    try {
      streams_[stream.worker].run(stream.worker, next_list, visit);
    } catch (...) {
      regions.stop();
      throw;
    }
  };
  parallel_for(job_.team, streams, run_stream,
               {.schedule = Schedule::block, .name = "stream arcs"});
}

}  // namespace oarlock::graph
