// The options that every front shares. What they set must live until the list has been read.
#pragma once

#include "driver/graph_input.hpp"
#include "driver/kmeans.hpp"
#include "driver/options/option_list.hpp"
#include "driver/table.hpp"

namespace oarlock::driver {

/// Those of every workload. `default_columns` ends the help of --columns.
void add_read_options(OptionList& list, formats::TableOptions& options,
                      const char* default_columns);

/// The same, and those that say how to import a graph, but for --vertices.
void add_edge_options(OptionList& list, GraphInput& input);
void add_vertices_option(OptionList& list, GraphInput& input);
void add_scratch_option(OptionList& list, graph::BuildOptions& build);

/// --threads, --memory and --quiet.
void add_share_options(OptionList& list, JobOptions& job, bool has_ranks = true);

/// Both leave out how to read the input.
void add_kmeans_options(OptionList& list, KmeansRequest& request);
void add_query_options(OptionList& list, QueryRequest& request);

}  // namespace oarlock::driver
