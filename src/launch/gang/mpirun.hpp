// What to tell each MPI's launcher.
//
// It starts a stand-in for each rank, which asks the rank's own task to start the program. On other
// hosts it starts its daemon through `SESSION/rsh`, which only hands the command to that host's
// leader. So there is no ssh, and every rank lives in the container that was granted for it.
#pragma once

#include <string>
#include <vector>

#include "launch/gang/layout.hpp"

namespace oarlock::launch {

/// In the first host's session folder. A list of hosts would soon be too long for an argument.
inline constexpr const char* host_file_name = "hosts";

/// The hosts' subnets, between commas. If there are many, as where each host has its own, they are
/// widened until a few cover them all.
std::string networks_between(const std::vector<Host>& hosts);

/// For the launcher, the daemons and the ranks of a host whose MPI keeps its files in `session`.
/// They are variables, which a release that does not know them ignores.
machine::Environment mpi_settings(const Job& job, std::size_t hosts, const std::string& networks,
                                  const std::string& session);

/// For the ranks of `host` alone, since the launcher would pass its own on to every host.
machine::Environment mpi_rank_settings(const Job& job, const std::vector<Host>& hosts,
                                       const Host& host);

/// What the launcher of a job on several hosts reads, to learn where each rank goes.
std::string host_file_text(const Job& job, const std::vector<Host>& hosts);

/// The words after the launcher's path. `session` is the first host's.
std::vector<std::string> mpirun_arguments(const Job& job, const std::vector<Host>& hosts,
                                          const std::string& session);

/// Settings that make any MPI but the job's fail to start, where it would otherwise take each rank
/// for a world of its own. Their value is `machine::wrong_mpi_mark`.
machine::Environment spoil_other_mpis(const Job& job);

/// The MPI that failed for those settings, if a rank has printed its complaint.
std::optional<machine::MpiFlavour> spoiled_mpi(const Job& job, std::string_view printed);

}  // namespace oarlock::launch
