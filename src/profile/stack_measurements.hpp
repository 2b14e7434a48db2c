// Where a task's CPU time went, by function, as the job's record keeps it.
#pragma once

#include <string>
#include <vector>

namespace oarlock::profile {

struct HotFunction {
  std::string name;
  /// The program, shared library or script that holds it, if that is known.
  std::string library;
  /// Its line with the most time, or 0.
  std::string file;
  unsigned line = 0;
  /// Its own time, and in R and Python that of the libraries' functions that it called.
  double seconds = 0;
  /// The one of those that took half of that time, if any did.
  std::string callee;

  void fields(auto& field) {
    field("name", name);
    field("library", library);
    field("file", file);
    field("line", line);
    field("seconds", seconds);
    field("callee", callee);
  }
};

/// A node of a call tree that is listed depth first. Its time includes its children's.
struct TreeCall {
  std::string name;
  unsigned depth = 0;
  double seconds = 0;

  void fields(auto& field) {
    field("name", name);
    field("depth", depth);
    field("seconds", seconds);
  }
};

/// One sampler's view of all the task's ranks and workers.
struct Stacks {
  /// `R`, `Python` or `native`.
  std::string language;
  std::vector<HotFunction> functions;
  std::vector<TreeCall> calls;

  void fields(auto& field) {
    field("language", language);
    field("functions", functions);
    field("calls", calls);
  }
};

}  // namespace oarlock::profile
