// The flags and settings of Open MPI and MPICH. Settings travel as variables, which a release that
// does not know them ignores.
#include "launch/mpirun.hpp"

namespace oarlock::launch {
namespace {

machine::Environment open_mpi_settings(const std::string& scratch) {
  return {
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      // Stay on this host, also inside a scheduler's allocation, and need no ssh.
      {"OMPI_MCA_ras", "^slurm,gridengine,tm,lsf"},
      {"OMPI_MCA_plm", "^slurm,tm,lsf"},
      {"OMPI_MCA_plm_rsh_agent", "false"},
      {"OMPI_MCA_oob_tcp_if_include", "lo"},
      // Shared memory alone. Loading the network libraries costs time and resident memory.
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_btl", "self,vader"},
      {"OMPI_MCA_osc", "sm"},
      {"OMPI_MCA_coll", "basic,libnbc,self,tuned"},
      {"OMPI_MCA_mpi_yield_when_idle", "1"},
      // No backtraces: the parent names the signal.
      {"OMPI_MCA_opal_signal", ""},
      // Versions 4 and 5 of each.
      {"OMPI_MCA_orte_tmpdir_base", scratch},
      {"PRTE_MCA_prte_tmpdir_base", scratch},
      {"OMPI_MCA_btl_vader_backing_directory", scratch},
      {"OMPI_MCA_btl_sm_backing_directory", scratch},
  };
}

machine::Environment mpich_settings(const std::string& scratch) {
  return {
      // Shared memory in files of ours: a System V segment could outlive a killed rank.
      {"UCX_TLS", "self,posix,cma"},
      {"UCX_POSIX_DIR", scratch},
      // Some kernels forbid cma, which only makes large messages faster.
      {"UCX_WARN_INVALID_CONFIG", "n"},
      {"UCX_HANDLE_ERRORS", "none"},
  };
}

}  // namespace

Invocation local_mpirun(const machine::MpiInstallation& mpi, unsigned ranks,
                        const std::filesystem::path& script, const std::filesystem::path& scratch,
                        machine::Environment environment) {
  const std::string count = std::to_string(ranks);
  std::vector<std::string> arguments;
  if (mpi.flavour == machine::MpiFlavour::openmpi) {
    arguments = {mpi.launcher,      "--host",    "localhost:" + count,
                 "--oversubscribe", "--bind-to", "none"};
    environment.merge(open_mpi_settings(scratch));
  } else {
    arguments = {mpi.launcher, "-launcher", "fork", "-rmk",     "user", "-hosts",
                 "127.0.0.1",  "-iface",    "lo",   "-bind-to", "none"};
    environment.merge(mpich_settings(scratch));
  }
  arguments.insert(arguments.end(), {"-n", count, "/bin/sh", script});
  // Both MPIs survey the host in every process, and need none of hwloc's plugins for it.
  environment.emplace("HWLOC_PLUGINS_PATH", "");
  environment["OARLOCK_MPI"] = name_of(mpi.flavour);
  return {std::move(arguments), std::move(environment)};
}

}  // namespace oarlock::launch
