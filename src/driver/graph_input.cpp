// Opens a graph in this process, or tells a job's ranks how to.
#include "driver/graph_input.hpp"

namespace oarlock::driver {

graph::OpenedInput GraphInput::open() const {
  World world = World::alone();
  return open(world);
}

graph::OpenedInput GraphInput::open(World& world) const {
  const auto kind = job.per_task ? graph::RankInputs::own : graph::RankInputs::same;
  return with_builder(world, [&](const auto& options, auto& team, Console& console) {
    return graph::open_input(world, inputs, kind, read, options, team, console);
  });
}

void GraphInput::add_words(RankWords& line) const {
  line.flag("--undirected", read.undirected);
  line.flag("--directed", read.directed);
  line.option("--from", read.from);
  line.option("--to", read.to);
  line.option("--weight", read.weight);
  if (read.text_ids) line.option("--ids", "text");
  line.add_reading(read.table);
  if (build.duplicates != graph::Duplicates::both) {
    line.option("--duplicates", name_of(build.duplicates));
  }
  if (build.scratch) line.option("--scratch", build.scratch->string());
}

}  // namespace oarlock::driver
