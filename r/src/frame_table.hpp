// A data frame as one of the reader's tables.
#pragma once

#include "calls.hpp"
#include "graph/read/read_graph.hpp"

namespace oarlock::r {

/// `frame` is a named list of columns of one length, which must outlive the table. Its texts are in
/// UTF-8, and a column that is NULL cannot be read. The result may be used on any thread.
graph::OpenTable table_of_frame(SEXP frame, const std::string& name);

}  // namespace oarlock::r
