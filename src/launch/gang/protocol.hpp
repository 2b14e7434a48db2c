// What the coordinator and the tasks tell each other. docs/launch-design.md gives the order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/files/inputs/inputs.hpp"
#include "launch/job.hpp"
#include "machine/hardware/network.hpp"
#include "machine/hardware/nvml.hpp"

namespace oarlock::launch {

inline constexpr double heartbeat_seconds = 2;

/// Where a task has the client's standard input, in a job that inherits it.
inline constexpr int inherited_input_descriptor = 3;

/// A task's private folders.
struct Folders {
  std::string scratch;
  /// In memory: sockets and the MPI's segments.
  std::string session;

  void fields(auto& field) {
    field("scratch", scratch);
    field("session", session);
  }
};

/// Where a task has landed, and what it has there.
struct Hello {
  std::string host_name;
  /// Equal for tasks that share a kernel and a network stack; and also files and processes.
  std::string network;
  std::string container;
  machine::Interface interface;
  std::vector<unsigned> allowed_cpus;
  /// How many CPUs are meant for this task.
  unsigned cpus = 1;
  std::vector<machine::GpuIdentity> gpus;
  /// Whether the scheduler gave those to this task, or they are simply the host's.
  bool gpus_are_granted = false;
  std::optional<std::string> launcher;
  /// A TCP port that was free a moment ago.
  unsigned free_port = 0;
  /// What its ranks should be told of the host.
  std::optional<std::string> warning;
  Folders folders;

  void fields(auto& field) {
    field("host_name", host_name);
    field("network", network);
    field("container", container);
    field("interface", interface);
    field("allowed_cpus", allowed_cpus);
    field("cpus", cpus);
    field("gpus", gpus);
    field("gpus_are_granted", gpus_are_granted);
    field("launcher", launcher);
    field("free_port", free_port);
    field("warning", warning);
    field("folders", folders);
  }
};

struct RankPlan {
  unsigned rank = 0;
  /// Its place among its host's ranks.
  unsigned local_rank = 0;
  unsigned threads = 1;
  std::vector<machine::GpuIdentity> gpus;

  void fields(auto& field) {
    field("rank", rank);
    field("local_rank", local_rank);
    field("threads", threads);
    field("gpus", gpus);
  }
};

/// Ranks that follow each other on a host, and need the same of its CPUs.
struct Neighbours {
  unsigned ranks = 0;
  unsigned threads = 1;
  std::vector<machine::GpuIdentity> gpus;

  void fields(auto& field) {
    field("ranks", ranks);
    field("threads", threads);
    field("gpus", gpus);
  }
};

/// A host's first task leads it: it stages the files and runs the MPI's daemon. The first host's
/// leader runs the launcher.
struct TaskPlan {
  std::vector<RankPlan> ranks;
  /// The host's ranks that have the same allowed CPUs, these among them.
  std::vector<Neighbours> neighbours;
  /// How many of those come before these.
  unsigned earlier_neighbours = 0;
  unsigned ranks_on_host = 0;
  unsigned first_rank_on_host = 0;
  /// All of the host's, in ascending order. Only its leader is told.
  std::vector<unsigned> host_ranks;
  /// Whether the ranks of any host are not consecutive.
  bool is_interleaved = false;
  Folders leader;
  Folders launcher;
  /// They give way to the user's.
  machine::Environment mpi_settings;
  /// The same, for this host's ranks alone.
  machine::Environment rank_settings;
  /// Opens a task's socket to the MPI's processes.
  std::string secret;

  void fields(auto& field) {
    field("ranks", ranks);
    field("neighbours", neighbours);
    field("earlier_neighbours", earlier_neighbours);
    field("ranks_on_host", ranks_on_host);
    field("first_rank_on_host", first_rank_on_host);
    field("host_ranks", host_ranks);
    field("is_interleaved", is_interleaved);
    field("leader", leader);
    field("launcher", launcher);
    field("mpi_settings", mpi_settings);
    field("rank_settings", rank_settings);
    field("secret", secret);
  }
};

/// What a leader is to fetch.
struct FetchOrder {
  InputPlan inputs;
  /// Empty if the workers use their own MPI.
  std::vector<InputPiece> mpi;

  void fields(auto& field) {
    field("inputs", inputs);
    field("mpi", mpi);
  }
};

/// What a leader has made ready for its host.
struct Staged {
  std::string program;
  std::string launcher;
  /// The folder of the MPI, if it was shipped.
  std::string mpi_prefix;
  std::vector<std::string> library_folders;
  /// The library that guards MPI-IO, if the ranks need it.
  std::string preloaded;

  void fields(auto& field) {
    field("program", program);
    field("launcher", launcher);
    field("mpi_prefix", mpi_prefix);
    field("library_folders", library_folders);
    field("preloaded", preloaded);
  }
};

}  // namespace oarlock::launch
