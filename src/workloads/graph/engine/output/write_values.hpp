// Hands the writer a row for each vertex, with its id and its value, in the order of the ids.
#pragma once

#include <string>

#include "graph/engine/engine.hpp"

namespace oarlock::graph {

using detail::VertexValues;

struct ValueOutput {
  enum class Form {
    /// One file, which rank 0 writes, or a folder with a part from each rank.
    table,
    /// A .npy file without the ids: depths as float64, and vertices as their places among the ids.
    array,
    /// `path` is the pattern of the parts' names, in a folder that a launcher will commit.
    parts
  };

  /// Its name chooses the format.
  std::string path;
  /// The header of the values.
  std::string column;
  Form form = Form::table;
  bool force = false;
  /// For a program that may catch a failure and go on. Otherwise only the rank that meets one
  /// throws, so that the job ends with that one's message.
  bool fails_together = false;
};

/// Collective.
void write_values(Engine& engine, const VertexValues& values, const ValueOutput& output);

/// What the .npy file would hold.
struct ValueArray {
  Pages memory;
  /// NumPy's name: i8, f4 or f8.
  std::string_view type;
};

/// For a lone rank. The result is outside the budget, and the edges stay open.
ValueArray copy_values(Engine& engine, const VertexValues& values, const VertexIds& ids);

}  // namespace oarlock::graph
