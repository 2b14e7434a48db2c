// Joins the readers of users' files to the builder.
#include "graph/import/import.hpp"
#include "graph/import/memory_plan.hpp"

namespace oarlock::graph {

GraphInfo import_graph(const std::string& input, const ReadOptions& read,
                       const std::filesystem::path& dataset, const BuildOptions& options,
                       parallel::Workers& workers, Console& console) {
  const MemoryPlan plan = MemoryPlan::within(options.memory_bytes, workers.count());
  return build_graph(dataset, options, workers, console, [&](EdgeSink& sink) {
    read_graph(input, read, plan.read_bytes, workers, console, sink);
  });
}

}  // namespace oarlock::graph
