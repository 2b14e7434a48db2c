// Reads the stacks that the hooks for R and Python append to files in a rank's folder.
#pragma once

#include <filesystem>

#include "profile/stacks/stack_tally.hpp"

namespace oarlock::profile {

/// A sample is put down to the innermost function that is the user's own, since that is the one
/// that they can change.
class ScriptSamples {
 public:
  /// Takes what is new in `folder`, and frees its room on the disk.
  void read(const std::filesystem::path& folder);

  void finish(std::size_t most_calls, std::vector<Stacks>& all) const;

 private:
  struct Stream {
    std::uint64_t offset = 0;
    /// Rprof's, by their numbers.
    std::map<std::string, std::string, std::less<>> files;
    double interval_seconds = 0;
  };

  /// Of a function at the top level of an R script.
  struct Definition {
    std::string name;
    unsigned last_line = 0;
  };

  void add_definition(std::string_view line);
  const Definition* definition_at(const SourceLine& place) const;
  void add_r(std::string_view line, Stream& stream);
  void add_python(std::string_view line);

  std::map<std::filesystem::path, Stream> streams_;
  /// By their first lines.
  std::map<SourceLine, Definition> definitions_;
  /// The same lines, by their functions' names.
  std::map<std::string, SourceLine, std::less<>> starts_;
  StackTally r_;
  StackTally python_;
};

}  // namespace oarlock::profile
