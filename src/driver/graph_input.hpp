// A user's graph: its files, and how to import them.
#pragma once

#include "driver/job/job_options.hpp"
#include "driver/job/rank_words.hpp"
#include "graph/import/open_input.hpp"

namespace oarlock::driver {

struct GraphInput {
  JobOptions job;
  formats::Inputs inputs;
  graph::ReadOptions read;
  graph::BuildOptions build;

  /// Calls `work(build options, team, console)` with this process's share of the host.
  template <class Work>
  auto with_builder(const Work& work) const {
    const machine::Share share = job.whole_share();
    graph::BuildOptions options = build;
    options.memory_bytes = share.memory_bytes;
    Team team({.threads = share.threads});
    Console console = Console::standard_error(job.quiet);
    return work(options, team, console);
  }

  /// The inputs as a dataset, imported first if need be.
  graph::OpenedInput open(bool silently = false) const;

  /// Adds the flags that say how to import it, but for --vertices, which names a file.
  void add_words(RankWords& line) const;
};

}  // namespace oarlock::driver
