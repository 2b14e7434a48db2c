// Where a profiler joins a job. The launcher carries its measurements and does not read them.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <functional>
#include <memory>

#include "launch/gang/protocol.hpp"
#include "launch/jobs/record.hpp"

namespace oarlock::launch {

/// Measures the ranks of one task. A fault of its own must not fail the job, so it never throws.
class Meter {
 public:
  virtual ~Meter() = default;

  /// Adds to the variables of a rank that is about to start.
  virtual void equip(unsigned rank, machine::Environment& environment) = 0;
  virtual void started(const RankRecord& rank) = 0;
  /// Before and after the task waits for a child: a rank, an orphan of one, or one of the MPI's.
  virtual void ending(pid_t process) = 0;
  virtual void reaped(pid_t process, const rusage& usage) = 0;
  /// Returns the seconds until it should be called again.
  virtual double sample() = 0;
  virtual Json finish() = 0;
};

using MeterFactory =
    std::function<std::unique_ptr<Meter>(const Job&, const Hello&, const machine::System&)>;

/// Adds the findings to the record of a job that has ended, from its `profile`.
using Judge = std::function<void(Record&)>;

/// The files in lib/oarlock that a meter puts into the ranks' processes, if this build has them.
inline constexpr std::array hook_files{"pmpi-openmpi.so", "pmpi-mpich.so", "sitecustomize.py",
                                       "hook.R"};

}  // namespace oarlock::launch
