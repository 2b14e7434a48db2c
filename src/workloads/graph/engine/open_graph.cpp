// Opens a graph for a user's program, with everything that its engine refers to.
#include "graph/engine/engine.hpp"
#include "graph/import/open_input.hpp"
#include "machine/system.hpp"

namespace oarlock {
namespace graph {
namespace {

OpenedInput open_source(World& world, const std::string& path, const GraphOptions& options,
                        const machine::Share& share, Console& console) {
  Team team({.threads = share.threads});
  return open_input(world, {path}, RankInputs::same, {.undirected = options.undirected},
                    {.memory_bytes = share.memory_bytes}, team, console);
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
        engine({dataset,
                world,
                team,
                console,
                afforded.memory_bytes,
                {.host_copy = input.host_copy()}},
               assumed) {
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
