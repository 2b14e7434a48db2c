// What a job asks of Spark.
#pragma once

#include <string>
#include <vector>

#include "launch/job.hpp"
#include "launch/process/spawn.hpp"

namespace oarlock::launch {

/// How long a JVM may take to stop its application.
inline constexpr double jvm_grace_seconds = 15;

/// What is asked for if the user does not say.
inline constexpr std::uint64_t default_gibibytes_per_rank = 1;

/// The budget and the overhead of the processes of `ranks` ranks.
std::uint64_t native_memory(std::uint64_t budget_bytes, unsigned ranks);

bool is_local_master(const Job& job);

/// Whether this process was started by Oarlock.run() in a running application.
bool is_in_application(const machine::System& system);

/// These throw InputError if Spark or our jar is missing. `driver_arguments` follow the jar.
Invocation spark_submit_command(const Job& job, const machine::System& system,
                                const std::vector<std::string>& driver_arguments = {});
Invocation file_server_command(const machine::System& system,
                               const std::vector<std::string>& spark_options);

}  // namespace oarlock::launch
