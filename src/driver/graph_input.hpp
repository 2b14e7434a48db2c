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
    return with_share(job.whole_share(), 0, work);
  }

  /// The same for work on all ranks of `world`, with this rank's share.
  template <class Work>
  auto with_builder(const World& world, const Work& work) const {
    if (world.size() == 1) return with_builder(work);
    return with_share(job.share(world.ranks_on_host()), world.rank(), work);
  }

  /// The inputs as a dataset, imported first if need be.
  graph::OpenedInput open() const;
  /// The same, collectively.
  graph::OpenedInput open(World& world) const;

  /// Adds the flags that say how to import it, but for --vertices, which names a file.
  void add_words(RankWords& line) const;

 private:
  template <class Work>
  auto with_share(const machine::Share& share, unsigned rank, const Work& work) const {
    graph::BuildOptions options = build;
    options.memory_bytes = share.memory_bytes;
    Team team({.threads = share.threads});
    Console console = job.console(rank);
    return work(options, team, console);
  }
};

}  // namespace oarlock::driver
