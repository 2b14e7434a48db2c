// A host's files for one job: the program, the inputs, and the folders in which its ranks write.
#pragma once

#include <filesystem>
#include <vector>

#include "launch/files/places.hpp"
#include "launch/gang/protocol.hpp"

namespace oarlock::launch {

/// Ranks of an MPI program share their folders, as they would under mpirun, so MPI-IO works: all of
/// them where the folders are in the stage, and otherwise a host's. Each copy of a plain program
/// has its own.
class Workspace {
 public:
  Workspace(const Job& job, const TaskPlan& plan) : job_(job), plan_(plan) {}

  std::filesystem::path working_folder(unsigned rank) const;
  std::filesystem::path output_folder(unsigned rank) const;
  std::filesystem::path input_path(std::size_t index, unsigned rank) const;
  /// A rank's TMPDIR.
  std::filesystem::path temporary_folder(unsigned rank) const;
  /// Where a rank of ours, or the library in another, leaves the message of its failure.
  std::filesystem::path failure_file(unsigned rank) const;
  /// Where the host's leader takes requests for parts of lazy inputs.
  std::filesystem::path lazy_socket() const { return plan_.leader.session + "/fetch"; }

  /// For the host's leader. `launcher` is the host's own, if it has one.
  Staged stage(const FetchOrder& delivery, const std::optional<std::string>& launcher,
               const Storage& storage, const machine::System& system) const;

 private:
  std::filesystem::path root() const;
  unsigned owner_of_folders(unsigned rank) const;
  void create_temporary_folders() const;
  void fetch_inputs(const Shares& inputs, const Storage& storage) const;
  void fill_folders(const InputPlan& inputs, const Storage& storage) const;
  std::string stage_mpi_io_library(const machine::System& system) const;
  void stage_program(Staged& staged, const Storage& storage, const machine::System& system) const;

  const Job& job_;
  const TaskPlan& plan_;
};

}  // namespace oarlock::launch
