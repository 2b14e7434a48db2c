// Chooses an output's format by its name, and checks that it can be written before any work starts.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/columns.hpp"

namespace oarlock::formats {

/// `frames` is for the Python package: what a Channel would carry to the child, in a file. It
/// spares a caller that has pyarrow loaded the start of a second Python.
enum class OutputFormat { tabs, csv, parquet, arrow, frames };

OutputFormat output_format_of(std::string_view name);

/// For a folder, whose name may end in a slash: `part` with the ending that its files get.
std::string part_pattern_of(std::string_view folder);

inline bool is_text(OutputFormat format) {
  return format == OutputFormat::tabs || format == OutputFormat::csv;
}

inline bool needs_python(OutputFormat format) {
  return format == OutputFormat::parquet || format == OutputFormat::arrow;
}

/// Throws InputError if the name promises a format that a Writer does not write. The message ends
/// in `advice`.
void check_output_name(const std::string& name, std::string_view advice = {});

/// Throws InputError if two fields share a name, and that would make the format unreadable.
void check_output_fields(const std::string& name, std::span<const Field> fields);

}  // namespace oarlock::formats
