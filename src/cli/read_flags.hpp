// The flags that say how to read a graph file.
#pragma once

#include "cli/command.hpp"
#include "graph/read/read_graph.hpp"

namespace oarlock::cli {

/// `options` must live until the command has run.
void add_read_flags(Command command, graph::ReadOptions& options);

}  // namespace oarlock::cli
