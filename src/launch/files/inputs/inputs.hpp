// Which bytes of a job's inputs and files each host and rank gets.
#pragma once

#include <string>
#include <vector>

#include "launch/files/files.hpp"
#include "launch/job.hpp"

namespace oarlock::launch {

/// What goes to all of some folders, and what to each of them alone.
struct Shares {
  std::vector<InputPiece> common;
  /// By rank; empty if nothing goes to one alone.
  std::vector<std::vector<InputPiece>> own;

  const std::vector<InputPiece>& own_at(std::size_t place) const;

  /// With `own` by the position in `ranks`.
  Shares of(const std::vector<unsigned>& ranks) const;

  void fields(auto& field) {
    field("common", common);
    field("own", own);
  }
};

struct InputPlan {
  /// What the ranks reach by a placeholder. Names are below a host's scratch folder.
  Shares fetched;
  /// What they find in their working folders.
  Shares working;
  /// What --resume puts in their output folders, and in their working folders.
  Shares resumed;
  Shares resumed_working;
  /// Pipes and devices, to which the working folders get links.
  std::vector<std::string> streams;
  std::uint64_t header_bytes = 0;

  InputPlan of(const std::vector<unsigned>& ranks) const {
    return {fetched.of(ranks), working.of(ranks), resumed.of(ranks), resumed_working.of(ranks),
            streams};
  }

  void fields(auto& field) {
    field("fetched", fetched);
    field("working", working);
    field("resumed", resumed);
    field("resumed_working", resumed_working);
    field("streams", streams);
  }
};

/// Throws InputError for an input that is missing, or that cannot be split.
InputPlan plan_inputs(const Job& job, const Storage& storage);

/// Throws InputError if a file that the hosts fetch is no longer as `plan` lists it.
void check_inputs_unchanged(const Job& job, const InputPlan& plan, const Storage& storage);

/// Below a host's scratch folder: the folder for a rank's copy of a fetched input.
std::string input_folder(const Job& job, std::size_t index, unsigned rank);

}  // namespace oarlock::launch
