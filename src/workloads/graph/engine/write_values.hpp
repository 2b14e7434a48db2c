// Hands the writer a row for each vertex, with its id and its value, in the order of the ids.
#pragma once

#include <string>

#include "base/output_file.hpp"
#include "graph/engine/engine.hpp"

namespace oarlock::graph {

using detail::VertexValues;

/// The name of the output, which chooses its format, and the header of the values' column.
struct ValueNames {
  std::string output;
  std::string column;
};

/// On one rank, which has all the values. The ids take the edges' memory.
void write_values(Engine& engine, const VertexValues& values, const OutputFile& file,
                  const ValueNames& names);

/// As a .npy file, without the ids: depths as float64, and vertices as their places among the ids.
void write_array(Engine& engine, const VertexValues& values, const OutputFile& file);

}  // namespace oarlock::graph
