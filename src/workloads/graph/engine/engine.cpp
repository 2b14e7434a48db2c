// Divides the budget between vertex state and edges, and opens the edges that a primitive needs.
#include "graph/engine/engine.hpp"

#include <exception>

#include "graph/engine/bucket_queue.hpp"
#include "graph/engine/visited_set.hpp"
#include "graph/storage/stored_weights.hpp"
#include "machine/numa.hpp"
#include "oarlock/graph/degrees.hpp"

namespace oarlock::graph {
namespace {

/// A worker's lists, stages, queue and stack. The first few are part of a process's fixed overhead.
constexpr std::uint64_t bytes_per_worker = mebibyte;
constexpr unsigned workers_in_overhead = 4;

std::optional<Direction> direction_to_balance(const Footprint& footprint) {
  if (footprint.reads == Footprint::Reads::both) return std::nullopt;
  return footprint.reads == Footprint::Reads::out_edges ? Direction::out : Direction::in;
}

}  // namespace

std::uint64_t state_bytes(const GraphShape& graph, const Footprint& footprint) {
  return graph.vertices *
             (footprint.value_bytes + footprint.disjoint_sets * 2 * graph.vertex_bytes) +
         footprint.degrees * Degrees::bytes_for(graph.vertices, graph.hubs) +
         footprint.frontiers * VertexSubset::bytes_for(graph.vertices) +
         footprint.vertex_sets * VisitedSet::bytes_for(graph.vertices, graph.vertex_bytes) +
         footprint.buckets * BucketQueue::bytes_for(graph.vertices);
}

std::uint64_t least_memory_bytes(const GraphShape& graph, const Footprint& footprint) {
  const bool both_ways = graph.directed && footprint.reads == Footprint::Reads::both;
  return state_bytes(graph, footprint) + (both_ways ? 2 : 1) * PageIndex::bytes_for(graph.pages) +
         least_cache_bytes;
}

machine::Share afford_workers(const machine::Share& share, std::uint64_t least_bytes) {
  // Further workers may take up to half of what the vertices leave.
  const std::uint64_t spare = share.memory_bytes - std::min(share.memory_bytes, least_bytes);
  const unsigned first = std::min(share.threads, workers_in_overhead);
  const std::uint64_t further =
      std::min<std::uint64_t>(share.threads - first, spare / 2 / bytes_per_worker);
  return {first + static_cast<unsigned>(further), share.memory_bytes - further * bytes_per_worker};
}

void check_same_graph(const GraphDataset& graph, bool hosts_have_copies, World& world) {
  const std::uint64_t mine = std::hash<std::string>()(
      hosts_have_copies ? fmt::format("{} {} {}", graph.info().vertices, graph.arcs(),
                                      static_cast<int>(graph.info().order))
                        : graph.dataset().generation());
  if (world.all_reduce(mine, Reduction::max) == mine) return;
  if (hosts_have_copies) {
    throw Error(
        "the ranks have different imports of the graph; import it once with `oarlock graph "
        "import`, and give them that dataset");
  }
  throw_error("{} was replaced while the ranks were opening it; run the command again",
              graph.dataset().folder().string());
}

Engine::Engine(Job job, const Footprint& footprint)
    : job_(std::move(job)),
      part_(balance_arcs(job_, direction_to_balance(footprint))),
      vertex_bytes_(job_.graph.vertex_bytes()),
      weight_bytes_{0, widened_weight_bytes(job_.graph.weight_bytes(Weights::lengths)),
                    widened_weight_bytes(job_.graph.weight_bytes(Weights::strengths))},
      budget_bytes_(job_.edge_memory_bytes) {
  set_aside(std::min(budget_bytes_, state_bytes(job_.graph.shape(), footprint)));
  start_progress("step", 0);
}

Engine::~Engine() = default;

detail::ArcTypes Engine::arc_types(Weights weights) const {
  return {vertex_bytes_, weight_bytes_[static_cast<std::size_t>(weights)]};
}

void Engine::refuse_budget(std::uint64_t needed) const {
  throw_input_error(
      "a budget of {} is too small: the algorithm keeps at least {} for {} vertices in each rank; "
      "raise --memory or GraphOptions::memory_bytes",
      format_size(budget_bytes_), format_size(needed), format_count(vertices()));
}

void Engine::set_aside(std::uint64_t bytes) {
  if (edge_memory_ && edge_memory_->planned_bytes() > budget_bytes_ - bytes) close_arcs();
  job_.edge_memory_bytes = budget_bytes_ - bytes;
}

/// With room for a few frontiers more, the first steps need not close the edges again.
std::uint64_t Engine::with_slack(std::uint64_t state_bytes) const {
  return state_bytes +
         std::min(4 * VertexSubset::bytes_for(vertices()), (budget_bytes_ - state_bytes) / 16);
}

/// Only once the edges have been read twice over, so that an array which comes and goes in a loop
/// adds little to the reads.
void Engine::take_back_freed() {
  if (!edge_memory_ || edge_memory_->form() != EdgeForm::cached) return;
  const std::uint64_t spare = budget_bytes_ - with_slack(*charged_bytes_);
  if (spare <= job_.edge_memory_bytes + job_.edge_memory_bytes / 4 ||
      edge_memory_->cache_bytes_read() < 2 * edge_memory_->packed_bytes()) {
    return;
  }
  close_arcs();
  job_.edge_memory_bytes = spare;
}

std::shared_ptr<void> Engine::charge(std::shared_ptr<void> owner, void* data, std::uint64_t bytes) {
  const std::uint64_t total = *charged_bytes_ + bytes;
  if (total + least_cache_bytes > budget_bytes_)
    refuse_budget(total + index_bytes() + least_cache_bytes);
  if (total > budget_bytes_ - job_.edge_memory_bytes) set_aside(with_slack(total));
  *charged_bytes_ = total;
  return {data, [owner = std::move(owner), bytes, charged = charged_bytes_](void*) mutable {
            owner.reset();
            *charged -= bytes;
          }};
}

std::shared_ptr<void> Engine::allocate(std::uint64_t bytes) {
  // Pages that nobody has touched are not resident, so the edges are closed in time.
  Buffer<std::byte> buffer(bytes);
  machine::interleave(buffer.span());
  return adopt(std::move(buffer));
}

SubsetHandle Engine::new_subset() {
  if (spare_subsets_.empty()) {
    spare_subsets_.reserve(++made_subsets_);
    spare_subsets_.push_back(std::make_unique<VertexSubset>(*this));
  }
  SubsetHandle subset(spare_subsets_.back().release(), {this});
  spare_subsets_.pop_back();
  subset->clear();
  return subset;
}

void Engine::recycle(VertexSubset* subset) noexcept {
  std::unique_ptr<VertexSubset> spare(subset);
  // An exception may have left it half filled. There is room for every subset that was made.
  if (std::uncaught_exceptions() == 0) spare_subsets_.push_back(std::move(spare));
}

Route Engine::as_stored(Route route) const {
  return {job_.graph.info().directed ? route.direction : Direction::out,
          job_.graph.info().weighted ? route.weights : Weights::ignored};
}

Adjacency* Engine::find_open(Route route) {
  for (Side& side : sides_) {
    if (side.route.direction == route.direction && side.route.weights == route.weights)
      return &side.arcs;
  }
  return nullptr;
}

std::uint64_t Engine::bytes_to_load(Route route) const {
  const Range arcs(arcs_before(job_.graph, route.direction, own().first),
                   arcs_before(job_.graph, route.direction, own().last));
  const detail::ArcTypes types = arc_types(route.weights);
  return index_bytes() + (own().size() + 1) * sizeof(std::uint64_t) +
         (arcs.size() + 3 * most_page_arcs) * (types.target_bytes + types.weight_bytes);
}

Adjacency& Engine::arcs(Route route, Pattern pattern, bool both) {
  take_back_freed();
  const Route first = as_stored(route);
  const Route second = both ? as_stored({opposite(route.direction), route.weights}) : first;
  if (Adjacency* const open = find_open(first); open != nullptr && find_open(second) != nullptr)
    return *open;

  job_.graph.check_weights(first.weights);
  const std::array routes{first, second};
  const auto wanted = std::span(routes).first(first.direction == second.direction ? 1 : 2);
  // Other edges stay open only if all fit in memory together, decoded.
  std::uint64_t total = edge_memory_ ? edge_memory_->planned_bytes() : 0;
  for (const Route way : wanted) {
    total += find_open(way) != nullptr ? 0 : bytes_to_load(way);
  }
  if (total > job_.edge_memory_bytes || (edge_memory_ && edge_memory_->form() != EdgeForm::plain))
    close_arcs();
  if (!edge_memory_) {
    const std::uint64_t least = wanted.size() * index_bytes() + least_cache_bytes;
    if (*charged_bytes_ + least > budget_bytes_) refuse_budget(*charged_bytes_ + least);
    job_.edge_memory_bytes = std::max(job_.edge_memory_bytes, least);
    edge_memory_.emplace(job_, pattern);
  }
  for (const Route way : wanted) {
    if (find_open(way) == nullptr) sides_.emplace_back(*edge_memory_, way, own());
  }
  return *find_open(first);
}

void Engine::close_arcs() {
  sides_.clear();
  edge_memory_.reset();
}

void Engine::start_progress(const std::string& label, std::uint64_t steps) {
  progress_.emplace(job_.console, label, steps);
}

}  // namespace oarlock::graph
