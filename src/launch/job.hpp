// A job: what the user asked for, and what was worked out from that before it was submitted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launch/files/piece.hpp"
#include "machine/mpi.hpp"

namespace oarlock::launch {

enum class Backend { local, slurm, spark };

/// What a job asks of its scheduler.
struct Resources {
  unsigned ranks = 1;
  std::optional<unsigned> ranks_per_host;
  /// For each rank.
  std::optional<unsigned> threads;
  std::optional<unsigned> gpus;
  /// For each host.
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::string> queue;
  std::optional<double> timeout_seconds;
  std::vector<std::string> scheduler_options;

  void fields(auto& field) {
    field("ranks", ranks);
    field("ranks_per_host", ranks_per_host);
    field("threads", threads);
    field("gpus", gpus);
    field("memory_bytes", memory_bytes);
    field("queue", queue);
    field("timeout_seconds", timeout_seconds);
    field("scheduler_options", scheduler_options);
  }
};

/// What a user says of the header of a file that is split.
struct Header {
  bool exists = false;
  /// Without it, the first row that is no title, and all above it.
  std::optional<std::size_t> lines;

  void fields(auto& field) {
    field("exists", exists);
    field("lines", lines);
  }
};

/// The files that go in and come out. A location is a URI, or a path on the submitting host.
struct Staging {
  std::vector<std::string> inputs;
  /// A host fetches only those parts of the inputs that its ranks read, as they read them.
  bool is_lazy = false;
  /// Whether each rank gets only its part of the first input.
  bool split = false;
  /// Whether a file that is split has a header, which each part then gets. Without it, the file
  /// tells.
  std::optional<Header> header;
  std::vector<std::string> files;
  std::optional<std::string> output;
  /// The output is the one file that the ranks leave, not their folder.
  bool output_is_file = false;
  /// The output is a workload's folder of parts.
  bool output_is_parts = false;
  /// The output is a dataset, of whose files each rank may leave a piece.
  bool output_is_dataset = false;
  /// Where further files of theirs go. If one is a URI, so is `output`, on the same file system.
  std::vector<std::string> more_outputs;
  bool force = false;
  bool keep_failed = true;
  /// The folder whose files the ranks find in their output folder.
  std::optional<std::string> resume;
  /// In a job without an output: where the folder for the ranks' new files is made. prepare() sets
  /// it for a job that can have such files, and clears it for any other.
  std::optional<std::string> spare_folder;
  /// The ranks' folders lie in the hidden folder beside the destination, where no loss of a process
  /// or a host can harm them, and not in each host's scratch folder. Set by prepare().
  bool works_in_stage = false;
  /// Set if a client brings what the job leaves to this folder of its own host.
  std::optional<std::string> final_folder;
  std::optional<std::string> scratch;
  /// Each task brings an input and an output folder of its own, which are not staged.
  bool is_per_task = false;

  void fields(auto& field) {
    field("inputs", inputs);
    field("is_lazy", is_lazy);
    field("split", split);
    field("header", header);
    field("files", files);
    field("output", output);
    field("output_is_file", output_is_file);
    field("output_is_parts", output_is_parts);
    field("output_is_dataset", output_is_dataset);
    fields_of_more_outputs(field);
    field("force", force);
    field("keep_failed", keep_failed);
    field("resume", resume);
    field("spare_folder", spare_folder);
    field("works_in_stage", works_in_stage);
    field("final_folder", final_folder);
    field("scratch", scratch);
    field("is_per_task", is_per_task);
  }

  /// The stored format has a key of its own for the first of them.
  void fields_of_more_outputs(auto& field) {
    const auto rest = more_outputs.begin() + (more_outputs.empty() ? 0 : 1);
    auto second = more_outputs.empty() ? std::nullopt : std::optional(more_outputs.front());
    std::vector<std::string> stored(rest, more_outputs.end());
    field("second_output", second);
    field("later_outputs", stored);
    if (second) stored.insert(stored.begin(), *second);
    // Threads may share a job that is being written.
    if (stored != more_outputs) more_outputs = std::move(stored);
  }
};

struct Program {
  /// Where the submitting host has it; empty for a name that only the workers know.
  std::string path;
  /// Its path in a rank's working folder, if it runs from among the files that are staged there.
  std::string staged_name;
  /// Tells that very file from another at the same path.
  std::string fingerprint;
  std::optional<machine::MpiFlavour> linked_mpi;
  /// The executable itself calls MPI_Init, so its ranks must reach their launcher.
  bool imports_mpi_init = false;
  /// It has an oarlock::World, which loads the MPI that starts it.
  bool loads_mpi = false;
  bool uses_gpu = false;
  bool is_static = false;
  /// It and its libraries, for workers that lack it.
  std::vector<InputPiece> pieces;

  void fields(auto& field) {
    field("path", path);
    field("staged_name", staged_name);
    field("fingerprint", fingerprint);
    field("linked_mpi", linked_mpi);
    field("imports_mpi_init", imports_mpi_init);
    field("loads_mpi", loads_mpi);
    field("uses_gpu", uses_gpu);
    field("is_static", is_static);
    field("pieces", pieces);
  }
};

struct Mpi {
  machine::MpiFlavour flavour{};
  /// Open MPI 5 starts its daemons through PRRTE, which takes other settings.
  bool has_prrte = false;
  std::string launcher;
  /// The user named this installation, so no other of its flavour will do.
  bool is_pinned = false;

  void fields(auto& field) {
    field("flavour", flavour);
    field("has_prrte", has_prrte);
    field("launcher", launcher);
    field("is_pinned", is_pinned);
  }
};

struct Job {
  /// The program and its arguments, which reach every rank byte for byte but for placeholders.
  std::vector<std::string> command;
  /// The program is this one. It takes no placeholders in local jobs, and reports its own failures.
  bool is_own_program = false;
  std::string name;
  machine::Environment environment;
  /// `local`, `slurm`, or a Spark master.
  std::string on = "local";
  bool in_cluster_mode = false;
  /// `none`, `auto`, a flavour, or an installation's prefix. Without it, the program tells.
  std::optional<std::string> mpi_choice;
  Resources resources;
  Staging staging;
  unsigned retries = 0;
  bool bind = true;
  bool profile = false;
  /// For a Placer; empty to keep the scheduler's order.
  std::string placement;
  /// How long Spark may take to grant the slots, and how long a host may be silent.
  double wait_seconds = 600;
  double silence_seconds = 15;
  /// From SIGTERM to SIGKILL.
  double grace_seconds = 30;

  /// From here on, set by prepare().
  std::string id;
  std::string working_folder;
  /// Whether the user's standard output and error are terminals.
  bool output_is_terminal = false;
  bool errors_are_terminal = false;
  /// Rank 0 reads the client's own standard input, and not a copy that is relayed.
  bool inherits_input = false;
  /// From 1. The coordinator counts it.
  unsigned attempt = 1;
  Program program;
  std::optional<Mpi> mpi;
  /// Oarlock itself, for Spark's workers.
  std::vector<InputPiece> runtime;
  /// The MPI's files, if they had to be listed before it was known whether the workers need them.
  std::vector<InputPiece> mpi_pieces;

  Backend backend() const {
    return on == "local" ? Backend::local : on == "slurm" ? Backend::slurm : Backend::spark;
  }

  /// Whether a path means the same to the ranks as to the user.
  bool shares_paths() const { return backend() != Backend::spark; }

  /// How many tasks the scheduler starts. Each supervises a run of ranks on one host.
  unsigned tasks() const;
  unsigned ranks_of_task(unsigned task) const;

  void fields(auto& field) {
    field("command", command);
    field("is_own_program", is_own_program);
    field("name", name);
    field("environment", environment);
    field("on", on);
    field("in_cluster_mode", in_cluster_mode);
    field("mpi_choice", mpi_choice);
    field("resources", resources);
    field("staging", staging);
    field("retries", retries);
    field("bind", bind);
    field("profile", profile);
    field("placement", placement);
    field("wait_seconds", wait_seconds);
    field("silence_seconds", silence_seconds);
    field("grace_seconds", grace_seconds);
    field("id", id);
    field("working_folder", working_folder);
    field("output_is_terminal", output_is_terminal);
    field("errors_are_terminal", errors_are_terminal);
    field("inherits_input", inherits_input);
    field("attempt", attempt);
    field("program", program);
    field("mpi", mpi);
    field("runtime", runtime);
    field("mpi_pieces", mpi_pieces);
  }
};

}  // namespace oarlock::launch
