// Simulates one traffic under several settings, in parallel.
#pragma once

#include "fabric/simulate/simulator.hpp"

namespace oarlock::fabric {

struct StudyOptions {
  /// Knobs by name, with their values.
  std::vector<std::pair<std::string, std::string>> given;
  /// Each is NAME=A,B,C. Every combination is run.
  std::vector<std::string> compared;
  /// A routes file.
  std::optional<Source> plan;
  bool tunes_ecn = false;
  /// 0 is all that may be used.
  unsigned threads = 0;
};

/// Throws InputError for settings that contradict each other, before it runs any.
Study run_study(const Fabric& fabric, const SimulatedJobs& workload, const StudyOptions& options,
                Console& console);

}  // namespace oarlock::fabric
