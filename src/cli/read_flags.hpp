// The flags that say how to read an input.
#pragma once

#include "cli/command.hpp"
#include "graph/read/read_graph.hpp"

namespace oarlock::cli {

/// Those of every workload. `options` must live until the command has run. `default_columns` ends
/// the help of --columns.
void add_read_flags(Command command, formats::TableOptions& options, const char* default_columns);

/// The same, and those that choose a graph's columns.
void add_read_flags(Command command, graph::ReadOptions& options);

/// Removes and returns the last of the words `INPUT... DATASET`.
std::string take_dataset(formats::Inputs& words);

}  // namespace oarlock::cli
