// A host's files for one job: the program, the inputs, the working folders and the outputs.
#pragma once

#include <filesystem>
#include <vector>

#include "launch/files/outputs.hpp"
#include "launch/gang/protocol.hpp"

namespace oarlock::launch {

/// Whether the ranks work in folders of ours rather than in the user's.
bool has_own_working_folders(const Job& job);

/// Ranks of an MPI program share their host's folders, as they would under mpirun, so MPI-IO works.
/// Each copy of a plain program has its own.
class Workspace {
 public:
  Workspace(const Job& job, const TaskPlan& plan) : job_(job), plan_(plan) {}

  std::filesystem::path working_folder(unsigned rank) const;
  std::filesystem::path output_folder(unsigned rank) const;
  /// Where a rank of ours leaves the message of its failure.
  std::filesystem::path failure_file(unsigned rank) const;

  /// The rest are for the host's leader. `launcher` is the host's own, if it has one.
  Staged stage(const Delivery& delivery, const std::optional<std::string>& launcher,
               const Storage& storage, const machine::System& system) const;

  /// The new files of the output folders.
  std::vector<Harvest> harvest(Files& files) const;

 private:
  unsigned owner_of_folders(unsigned rank) const;
  std::vector<unsigned> owners() const;
  bool writes_in_place() const;
  /// From the name in a working folder to what it leads to.
  std::map<std::string, std::string> links_of(unsigned rank) const;
  void stage_program(Staged& staged, const Storage& storage, const machine::System& system) const;

  const Job& job_;
  const TaskPlan& plan_;
};

}  // namespace oarlock::launch
