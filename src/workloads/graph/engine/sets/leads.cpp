// A dense graph stores its leads apart. Those of a sparse one come from its pages.
#include "graph/engine/sets/leads.hpp"

#include "base/stopwatch.hpp"
#include "graph/engine/arcs/stream_array.hpp"

namespace oarlock::graph {
namespace {

template <class V>
void decode_leads(Engine& engine, VisitLeads visit) {
  struct alignas(64) Worker {
    /// Of the first vertex, from the pages before.
    std::size_t known = 0;
    std::array<std::array<V, leads_per_vertex>, detail::most_run_vertices> leads;
  };
  std::vector<Worker> workers(engine.job().team.size());
  const auto decode = [&](unsigned number, const ArcBlock block, Range run) {
    Worker& worker = workers[number];
    std::size_t known = std::exchange(worker.known, 0);
    for (const std::uint64_t vertex : run) {
      const std::span<const V> targets = block.targets_of<V>(vertex);
      auto& leads = worker.leads[vertex - run.first];
      for (std::size_t lead = known; lead < leads_per_vertex; ++lead) {
        leads[lead] =
            lead - known < targets.size() ? targets[lead - known] : static_cast<V>(vertex);
      }
      if (vertex + 1 == run.last && block.goes_on(vertex)) worker.known = known + targets.size();
      known = 0;
    }
    const std::size_t ended = run.size() - (block.goes_on(run.last - 1) ? 1 : 0);
    visit(number, run.first, std::as_bytes(std::span(worker.leads).first(ended)));
    worker.leads[0] = worker.leads[run.size() - 1];
  };
  engine.arcs({Direction::out, Weights::ignored}, Pattern::every_arc).visit_runs(decode, true);
}

}  // namespace

void visit_leads(Engine& engine, VisitLeads visit) {
  const Adjacency* const open = engine.open_arcs({Direction::out, Weights::ignored});
  // A lone rank may still have the edges of an earlier algorithm in memory.
  const bool is_loaded = engine.postbox() == nullptr && open != nullptr && open->is_loaded();
  if (!is_loaded) engine.close_arcs();
  Job& job = engine.job();
  const auto file = is_loaded || engine.has_derived_arcs() ? nullptr : job.graph.leads();
  const std::size_t row_bytes = leads_per_vertex * engine.vertex_bytes();
  Runs rows = engine.own();
  for (Range& run : rows.runs) {
    if (file) run = {run.first, std::min(run.last, file->header().elements / leads_per_vertex)};
  }
  const auto stream = [&](VisitLeads to) {
    if (!file)
      return engine.vertex_bytes() == 4 ? decode_leads<std::uint32_t>(engine, to)
                                        : decode_leads<std::uint64_t>(engine, to);
    for (const Range run : rows.runs) {
      stream_array(job, *file, {run.first * row_bytes, run.last * row_bytes}, job.edge_memory_bytes,
                   [&](unsigned worker, std::uint64_t position, std::span<const std::byte> leads) {
                     to(worker, position / row_bytes, leads);
                   });
    }
  };
  const std::uint64_t arc_bytes = job.graph.arcs() * engine.vertex_bytes() / job.world.size();
  if (2 * (engine.own().size() * row_bytes + least_cache_bytes) + arc_bytes > job.edge_memory_bytes)
    return stream(visit);

  const Stopwatch stopwatch;
  const VertexMemory memory(engine, 8 * row_bytes);
  auto* const loaded = memory.as<std::byte>();
  stream([&](unsigned, std::uint64_t first, std::span<const std::byte> leads) {
    std::ranges::copy(leads, loaded + first * row_bytes);
  });
  job.load_seconds += stopwatch.seconds();
  const auto visit_rows = [&](Chunk places) {
    rows.for_places(places, [&](Range run) {
      visit(places.worker, run.first, {loaded + run.first * row_bytes, run.size() * row_bytes});
    });
  };
  parallel_for(job.team, rows.size(), visit_rows, {.grain = 1024, .name = "visit leads"});
}

}  // namespace oarlock::graph
