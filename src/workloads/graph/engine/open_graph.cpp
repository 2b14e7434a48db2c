// Opens a graph for a user's program, with everything that its engine refers to.
#include "graph/engine/engine.hpp"
#include "graph/import/open_input.hpp"
#include "machine/system.hpp"

namespace oarlock {
namespace graph {
namespace {

/// Each rank opens the source itself. Of a host's ranks one imports it, and the others wait. All
/// take the least of their budgets, which decides whether there is room to renumber.
OpenedInput open_source(World& world, const std::string& path, const GraphOptions& options,
                        const machine::Share& share, Console& console) {
  Team team({.threads = share.threads});
  return open_input({path}, {.undirected = options.undirected},
                    {.memory_bytes = world.all_reduce(share.memory_bytes, Reduction::min)}, team,
                    console);
}

machine::Share share_for(const World& world, const GraphOptions& options) {
  machine::Share share{Team({.threads = options.threads}).size(), options.memory_bytes};
  if (share.memory_bytes > 0) return share;
  const std::string_view given = machine::System::current().variable("OARLOCK_MEMORY");
  share.memory_bytes =
      given.empty() ? machine::share_of_host({world.ranks_on_host(), share.threads}).memory_bytes
                    : parse_size(given);
  return share;
}

struct OwnedEngine {
  /// Until the algorithm shows what it keeps.
  static constexpr Footprint assumed{.frontiers = 3};

  OwnedEngine(World& world, const std::string& path, const GraphOptions& options)
      : console(Console::standard_error(options.quiet || world.rank() != 0)),
        share(share_for(world, options)),
        input(open_source(world, path, options, share, console)),
        dataset(input.path()),
        afforded(
            afford_workers(share, 3 * least_memory_bytes(dataset.shape(), assumed, world.size()))),
        team({.threads = afforded.threads}),
        engine({dataset, world, team, console, afforded.memory_bytes}, assumed) {
    check_same_graph(dataset, true, world);
  }

  Console console;
  machine::Share share;
  OpenedInput input;
  GraphDataset dataset;
  machine::Share afforded;
  Team team;
  Engine engine;
};

std::shared_ptr<Engine> open_engine(World& world, const std::string& path,
                                    const GraphOptions& options) {
  const auto owned = std::make_shared<OwnedEngine>(world, path, options);
  return {owned, &owned->engine};
}

}  // namespace
}  // namespace graph

Graph::Graph(World& world, const std::string& path, const GraphOptions& options)
    : Graph(graph::open_engine(world, path, options)) {}

}  // namespace oarlock
