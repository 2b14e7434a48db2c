// Tells the format of a graph file.
#pragma once

#include <string_view>

#include "formats/line_reader.hpp"
#include "graph/read/read_graph.hpp"

namespace oarlock::graph {

struct Detection {
  FileFormat format = FileFormat::edge_list;
  /// What to tell the user if the file does not state its format; otherwise empty.
  std::string_view guess;
};

/// Goes by the content of the file that `reader` is about to read, and then by `file_name`. Throws
/// InputError for a graph format that Oarlock does not read.
Detection detect_format(formats::LineReader& reader, std::string_view file_name);

}  // namespace oarlock::graph
