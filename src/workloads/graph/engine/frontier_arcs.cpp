// Chooses between push and pull, and hands the primitives the arcs that they go through.
#include "graph/engine/frontier_arcs.hpp"

#include "graph/engine/exchange_vertices.hpp"
#include "oarlock/detail/graph/pull.hpp"
#include "oarlock/graph/vertex_map.hpp"

namespace oarlock::graph {

std::uint64_t own_arcs_of(const Frontier& frontier, const Adjacency& side) {
  const detail::Members members = detail::members_of(frontier);
  const auto add = [&](Chunk chunk, std::uint64_t& total) {
    std::uint64_t arcs = 0;
    members.for_each(chunk, [&](std::uint64_t vertex) { arcs += side.degree(vertex); });
    total += arcs;
  };
  return parallel_reduce(frontier.engine().job().team, members.places(), std::uint64_t{0}, add,
                         {.grain = members.grain(), .name = "count arcs"});
}

void visit_frontier(const Frontier& frontier, Adjacency& side, const VisitBlock& visit) {
  VertexSubset* const subset = frontier.subset();
  if (subset == nullptr) return side.visit_all(visit);
  if (subset->has_list()) return side.visit_listed(subset->list(), visit);
  const auto select = [bits = subset->bits()](std::uint64_t begin, std::uint64_t end,
                                              std::uint64_t* list) {
    return list_bits(begin, end, list, [&](std::uint64_t first) { return bits.words[first / 64]; });
  };
  if (subset->size() > 0) side.visit_selected(subset->size(), select, visit);
}

}  // namespace oarlock::graph

namespace oarlock::detail {

using graph::Adjacency;
using graph::Pattern;

bool should_pull(const Frontier& frontier, Route route) {
  graph::Engine& engine = frontier.engine();
  if (frontier.subset() == nullptr) return true;
  // A pull goes through every arc, at about half the cost of pushing one.
  const std::uint64_t enough = engine.job().graph.arcs() / 2;
  const Adjacency& side = engine.arcs(route, Pattern::chosen_vertices);
  return frontier.size() > enough / (engine.largest_degree(route.direction, side) + 1) &&
         engine.job().world.all_reduce(graph::own_arcs_of(frontier, side)) > enough;
}

void visit_departures(const Frontier& frontier, Route route, const VisitBlock& visit) {
  graph::visit_frontier(frontier, frontier.engine().arcs(route, Pattern::chosen_vertices), visit);
  frontier.engine().count_step();
}

void visit_arrivals(graph::Engine& engine, Route route, const VertexSet* avoided,
                    const VisitBlock& visit) {
  Adjacency& side =
      engine.arcs({graph::opposite(route.direction), route.weights}, Pattern::every_arc);
  const auto select = [&](std::uint64_t begin, std::uint64_t end, std::uint64_t* list) {
    return graph::list_bits(begin, end, list, [&](std::uint64_t first) {
      const std::uint64_t skipped = avoided != nullptr ? avoided->bits().words[first / 64] : 0;
      return side.with_more_arcs(~skipped, first, 0);
    });
  };
  side.visit_selected(engine.job().graph.arcs(), select, visit);
  engine.count_step();
}

void visit_runs(graph::Engine& engine, Route route, const VisitRun& visit) {
  engine.arcs({graph::opposite(route.direction), route.weights}, Pattern::every_arc)
      .visit_runs(visit);
  engine.count_step();
}

void visit_degrees(graph::Engine& engine, Direction direction, Weights weights,
                   const std::function<void(std::uint64_t, std::span<const double>)>& visit) {
  Adjacency& side = engine.arcs({direction, weights}, Pattern::every_arc);
  const ArcTypes types = engine.arc_types(weights);
  struct alignas(64) Worker {
    double carry = 0;
    std::array<double, most_run_vertices> degrees;
  };
  std::vector<Worker> workers(engine.job().team.size());
  if (types.weight_bytes == 0) {
    const auto count = [&](Chunk chunk) {
      for (std::uint64_t first = chunk.first; first < chunk.last; first += most_run_vertices) {
        const auto some = std::span(workers[chunk.worker].degrees)
                              .first(std::min(most_run_vertices, chunk.last - first));
        for (std::size_t at = 0; at < some.size(); ++at) {
          some[at] = static_cast<double>(static_cast<std::int64_t>(side.degree(first + at)));
        }
        visit(first, some);
      }
    };
    return parallel_for(engine.job().team, engine.own(), count, {.grain = 64, .name = "degrees"});
  }
  types.dispatch<true>([&]<class, class W>() {
    side.visit_runs([&](unsigned number, const ArcBlock& block, Range run) {
      Worker& worker = workers[number];
      const auto weight = [&](std::size_t arc) { return block.weight<W>(arc); };
      const std::size_t ended =
          combine_run(block, run, weight, Sum(), worker.carry, worker.degrees.data());
      visit(run.first, std::span(worker.degrees).first(ended));
    });
  });
}

void send_to_owners(graph::Engine& engine, const PushTargets& targets,
                    const std::function<std::uint64_t(std::uint64_t)>& take,
                    const std::function<void(unsigned, std::uint64_t, std::uint64_t)>& give) {
  struct Message {
    std::uint64_t vertex;
    std::uint64_t bits;
  };
  const auto message_for = [&](std::uint64_t vertex) {
    targets.marks.words[vertex / 64] &= ~Bits::bit_of(vertex);
    return Message{vertex, take(vertex)};
  };
  graph::exchange_vertices(
      engine, targets.foreign, message_for,
      [&](unsigned worker, const Message& message) { give(worker, message.vertex, message.bits); });
}

}  // namespace oarlock::detail

namespace oarlock {

void neighbour_map(const Frontier& vertices, Direction direction,
                   const std::function<void(Vertex, std::span<const Vertex>)>& body) {
  graph::Engine& engine = vertices.engine();
  const auto open = [&]() -> graph::Adjacency& {
    return engine.arcs({direction, Weights::ignored}, graph::Pattern::chosen_vertices);
  };
  // Each worker has room for the longest list.
  struct alignas(64) Filled {
    std::size_t count = 0;
  };
  std::vector<Filled> filled(engine.job().team.size());
  const std::uint64_t room = round_up(open().largest_degree(), 8);
  const auto memory = engine.allocate(filled.size() * room * sizeof(Vertex));
  engine.arc_types(Weights::ignored).dispatch<false>([&]<class V, class>() {
    graph::visit_frontier(vertices, open(), [&](unsigned worker, const detail::ArcBlock& block) {
      Vertex* const list = static_cast<Vertex*>(memory.get()) + worker * room;
      std::size_t& count = filled[worker].count;
      for (const std::uint64_t vertex : block.vertices) {
        for (const V target : block.targets_of<V>(vertex)) {
          list[count++] = Vertex(target);
        }
        if (!block.goes_on(vertex)) body(Vertex(vertex), {list, std::exchange(count, 0)});
      }
    });
  });
  engine.count_step();
}

}  // namespace oarlock
